"""The causal forest, and the default estimator that extends it. Both use `bart`'s tree moves.

    y = a * mu(x, score) + b[z] * tau(x) + (a sum of terms) + noise

============= ================================================================
``forests``   mu and tau, and their multipliers a and b
``terms``     what a term is, and its prior
``selection`` which terms are in the sum, with their coefficients integrated out
``index``     a learned linear combination of the covariates, which terms can use
``inputs``    the covariates, sorted by arm, binned and standardised
``sweep``     one turn of the Gibbs sampler
``chain``     one Markov chain
``large``     the same, with a quicker burn-in for a very large table
``model``     a checked table in, draws of the effects out
============= ================================================================

Rows are sorted by arm: group 0 is the control arm, and group 1 the treated.
"""
