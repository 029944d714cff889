"""The errors and warnings that regauge raises."""


class InputError(ValueError):
    """Bad data or a bad setting. The message says what is wrong, where, and what to do."""


class RegaugeWarning(UserWarning):
    """A result stands, but something about it should be known."""


class GaugeWarning(RegaugeWarning):
    """The gauge that was asked for does not exist for this model; the geometric one is used."""


class ConvergenceWarning(RegaugeWarning):
    """Batch EM stopped without reaching a maximum of the likelihood."""
