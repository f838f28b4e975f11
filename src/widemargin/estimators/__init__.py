"""The scikit-learn faces. Input is validated and normalised once, here."""
