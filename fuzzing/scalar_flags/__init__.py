"""Small expressions on f16 with `fastmath` flags."""
