"""From rows and a formulation to a fitted model. Pairs of classes share kernel work."""
