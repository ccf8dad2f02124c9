"""The one generator of legal programs, for `audit`, `strategies`, the fuzzer and the tests."""
