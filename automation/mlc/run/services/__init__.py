"""Services: programs that run while their caller's step needs them."""
