"""The catalogue: rules written in the public API, like any user's."""
