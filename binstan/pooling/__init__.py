"""Tables that borrow strength from each other, by the model of stan/models/pool.stan.

First `collection` gathers the tables' cells. Then `gibbs`, or NUTS on the whole program, draws what
they share. Last, `pool` gives each table the prior that the others leave it, for its own fit.
"""
