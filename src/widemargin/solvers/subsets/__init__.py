"""Searching among the subsets of one block's rows, each fitted with a hard margin.

The 0/1 loss asks for the least |w|^2 / 2 + sum(cost of the rows with y f < 1). Its optimum is the
hard-margin fit of the rows that it keeps, so the search is over which rows those are.
"""
