import pytest

from regauge.errors import InputError
from regauge.io import read


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(save):
    """Read a text as a file."""
    return lambda content, name="data.csv", **options: read(save(content, name), **options)


@pytest.fixture
def refusal(load):
    """The message with which a text is refused."""

    def message(content, name="data.csv", **options):
        with pytest.raises(InputError) as caught:
            load(content, name, **options)
        return str(caught.value)

    return message
