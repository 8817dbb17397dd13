"""The learned ranker of a purchase model: tastes, neighbours, trends and repeats, weighed."""
