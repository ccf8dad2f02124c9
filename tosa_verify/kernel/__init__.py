"""What a proof has to trust. Only this package makes a Theorem."""
