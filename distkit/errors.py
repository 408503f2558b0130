"""The two errors that distkit raises."""


class ParameterError(ValueError):
    """A parameter, an argument or a user's function breaks a rule, which the message names.

    Examples
    --------
    >>> dk.Normal(0, -1)
    Traceback (most recent call last):
    distkit.errors.ParameterError: sigma must be positive and finite, got -1
    """


class NumericalError(ArithmeticError):
    """A result cannot be had at its stated accuracy. The message says which hook or hint would help.

    Examples
    --------
    >>> dk.Geometric(1e-30).sample(rng=1)
    Traceback (most recent call last):
    distkit.errors.NumericalError: a draw of ... does not fit in int64; for floats, pass uniforms to ppf
    """
