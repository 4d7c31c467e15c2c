from hypothesis import given
from hypothesis import strategies as st

from mlc.targets.docker.streams import Relay


@given(st.lists(st.tuples(st.sampled_from([1, 2]), st.binary(max_size=30))), st.integers(1, 20))
def test_frames_are_sorted_into_streams_however_they_are_cut(frames, size):
    sent = b"".join(bytes([n, 0, 0, 0]) + len(data).to_bytes(4, "big") + data for n, data in frames)
    got = []
    relay = Relay(None, tty=False, stdin=False, output=lambda *frame: got.append(frame))
    for start in range(0, len(sent), size):
        relay.feed(sent[start : start + size])
    assert got == [({1: "stdout", 2: "stderr"}[n], data) for n, data in frames]
