"""The insides of `slotwise.torch`: from a program or a function to a graph."""
