//! RSA groups for Veriset: exponentiation, safe primes and hashing to primes.
