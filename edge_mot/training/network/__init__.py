"""The joint network, its training and its export."""
