"""Makes the fuzzer's programs. Eager tries each part as it is added, so they are all valid."""
