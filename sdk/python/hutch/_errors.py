"""The package's exceptions."""


class HutchError(Exception):
    """Misuse, a lost binary, or the failure of something other than a run. A run that fails is a Result."""

    code: str
    """What kind of failure it is, such as invalid, closed, lost, binary_missing or version_mismatch."""
    message: str
    plugin_stack: str | None = None
    """The stack of a plugin's exception, in the plugin's own files."""
    status: int | None = None
    """The HTTP status with which hutchd refused."""
    file: str | None = None
    """With field, line and column, the place of a fault in a template or a file, as far as it is known."""
    field: str | None = None
    line: int | None = None
    column: int | None = None
    paths: list[str] | None = None
    """The files of a conflict, which both a draft and the host have changed."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)  # pickle makes it again from these
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return str(self.message)


class PluginError(HutchError):
    """A plugin's failure, which may hold the plugin's own words. Raise one in an API method to choose the code."""


class ToolError(Exception):
    """Raise one in a tool, or in authorize, to choose the code that the script sees."""

    def __init__(self, code: str, message: str, *, in_doubt: bool = False) -> None:
        """in_doubt says that the call may have taken effect all the same."""
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.in_doubt = in_doubt

    def __str__(self) -> str:
        return str(self.message)


class ArgumentError(HutchError, TypeError):
    """An argument that cannot be used. It is also the TypeError that Python gives for an unknown keyword."""


def invalid(message: str) -> HutchError:
    return ArgumentError("invalid", message)


class CanceledEarly(HutchError):
    """A call was canceled before its request was sent."""

    def __init__(self, code: str = "canceled", message: str = "the call was canceled before it began") -> None:
        super().__init__(code, message)
