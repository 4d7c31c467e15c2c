"""The submission rules, one module for each class of them."""
