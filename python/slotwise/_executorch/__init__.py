"""The insides of `slotwise.executorch`: one timeline for a method and its bodies."""
