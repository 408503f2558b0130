"""The two errors that distkit raises."""


class ParameterError(ValueError):
    """A parameter, an argument or a user's function breaks a rule, which the message names."""


class NumericalError(ArithmeticError):
    """A result cannot be had at its stated accuracy. The message says which hook or hint would help."""
