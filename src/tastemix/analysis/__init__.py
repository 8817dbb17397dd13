"""Standard errors, and the tables that an analyst hands to a client."""
