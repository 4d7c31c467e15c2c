import pytest

from mlc.targets.output import OutputRelay


def test_output_passes_byte_for_byte(capsysbinary):
    answer = OutputRelay(as_data=False)
    for stream, data in (("stdout", b"\xff\xc3"), ("stderr", b"e"), ("stdout", b"\xa9")):
        answer(stream, data)
    assert answer.result(0) == {"return": 0}
    assert capsysbinary.readouterr() == (b"\xff\xc3\xa9", b"e")


@pytest.mark.parametrize(
    ("printed", "status", "code", "shown"),
    [
        (b'{"return": 16, "error": "no script"}', 1, 16, ""),
        (b'{"return": 0}', 5, 5, ""),  # one of `post_run_cmds` failed
        (b'{"ret', 137, 137, '{"ret'),
        (b"[1]", 1, 1, "[1]"),
    ],
)
def test_a_failure_is_never_read_as_a_success(capsys, printed, status, code, shown):
    answer = OutputRelay(as_data=True)
    answer("stdout", printed)
    result = answer.result(status)
    assert result["return"] == code and result["error"]
    assert capsys.readouterr() == ("", shown)
