"""The audit of a converter from TFLite to TOSA, on drawn models of one op."""
