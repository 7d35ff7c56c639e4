"""Tables that borrow strength from each other, by the model of stan/models/pool.stan.

`collection` gathers the tables' cells, and `terms` their formula. `pool` runs the program and keeps
each table's shares, inside which the curve model then fits the table. `effects` reports on the set.
"""
