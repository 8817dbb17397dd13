"""tastemix study: the tables that an analyst hands to a client."""

from cyclopts import App

from tastemix.cli.study import elections, markets, people, worth

study = App("study", "Scores, importance, shares, TURF and other tables for a client.")
study.command(worth.scores, sort_key=0)
study.command(worth.importance, sort_key=1)
study.command(worth.mean_part_worths, sort_key=2)
study.command(worth.willingness_to_pay, sort_key=3, alias="wtp")
study.command(people.people, sort_key=4)
study.command(people.part_worths, sort_key=5)
study.command(people.profiles, sort_key=6)
study.command(markets.shares, sort_key=7)
study.command(markets.price_curve, sort_key=8)
study.command(markets.sensitivity, sort_key=9)
study.command(markets.best_products, sort_key=10)
study.command(markets.turf, sort_key=11)
study.command(people.questionnaire, sort_key=12, alias="typing")
study.command(worth.estimates, "intervals", sort_key=13)
study.command(people.holdouts, sort_key=15)
study.command(elections.transfers, sort_key=20)
study.command(elections.blocs, sort_key=21)
study.command(elections.agreement, sort_key=22)
