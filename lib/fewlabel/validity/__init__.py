"""How good a labelling is."""
