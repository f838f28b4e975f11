"""Training with the 0/1 loss: minimise |w|^2 / 2 + sum(cost of the rows with y f < 1).

For each pair of classes, the hinge solution is improved by reweighting, then by local moves, and
branch and bound then finds a lower bound. Each stage has a share of the counted work.
"""
