"""A stream is read only from hosts whose certificates are trusted."""

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from seenit.errors import RemoteError
from seenit.media.streams import open_stream
from tests.live.tls import Authority, serving
from tests.media.test_video import write_clip
from tests.pictures import jpeg


@pytest.fixture
def trusted(tmp_path, monkeypatch):
    authority = Authority(tmp_path, "trusted")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    return authority


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("stream") / "a.ts").read_bytes()


def playlist(*lines):
    return "\n".join(["#EXTM3U", "#EXT-X-TARGETDURATION:2", *lines, "#EXT-X-ENDLIST\n"]).encode()


def count_frames(url):
    with open_stream(url) as container:
        return sum(1 for _ in container.decode(video=0))


def ways_to(host):
    """What another host may serve, to lead to this one."""
    return {
        "/moved": f"https://{host}/a.ts",
        "/a.m3u8": playlist("#EXTINF:2,", f"https://{host}/a.ts"),
        "/late.m3u8": playlist("#EXTINF:2,", "own.ts", "#EXTINF:2,", f"https://{host}/a.ts"),
    }


def test_a_trusted_host_is_read_however_it_is_reached(trusted, clip):
    with serving({"/a.ts": clip}, trusted.context()) as (host, _), serving(ways_to(host)) as (first, _):
        for url in (f"https://{host}/a.ts", f"http://{first}/moved", f"http://{first}/a.m3u8"):
            assert count_frames(url) == 40


@pytest.mark.parametrize("fault", ["another authority", "another name", "expired"])
def test_an_untrusted_host_is_told_nothing(fault, trusted, clip, tmp_path):
    context = {
        "another authority": lambda: Authority(tmp_path, "other").context(),
        "another name": lambda: trusted.context(x509.DNSName("camera.example")),
        "expired": lambda: trusted.context(days_left=-1),
    }[fault]()
    with (
        serving({"/a.ts": clip}, context) as (host, heard),
        serving(ways_to(host) | {"/own.ts": clip}, trusted.context()) as (first, _),
    ):
        direct = [f"{scheme}://me:secret@{host}/a.ts?secret" for scheme in ("https", "rtsps", "rtmps")]
        for url in direct + [f"https://{first}{path}" for path in ways_to(host)]:
            with pytest.raises(RemoteError, match="certificate is not trusted") as refusal:
                count_frames(url)
            assert "secret" not in str(refusal.value)
    assert not heard


def test_by_default_only_public_authorities_are_trusted(local, trusted, clip, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    local.add(jpeg(0))
    with serving({"/a.ts": clip}, trusted.context()) as (host, heard):
        with pytest.raises(RemoteError, match="SSL_CERT_FILE"):
            list(local.watch(f"https://{host}/a.ts"))
        assert not heard
        monkeypatch.setattr("certifi.where", lambda: str(trusted.file))
        assert list(local.watch(f"https://{host}/a.ts"))


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps"])
def test_a_trusted_camera_is_spoken_to(scheme, trusted):
    with serving({}, trusted.context()) as (host, heard), pytest.raises(RemoteError):
        count_frames(f"{scheme}://{host}/live/door")
    assert heard


def test_playlists_may_be_nested_moved_encrypted_and_in_ranges(trusted, clip):
    key, iv, padding = bytes(range(16)), bytes(16), 16 - len(clip) % 16
    secret = Cipher(algorithms.AES(key), modes.CBC(iv)).encryptor().update(clip + bytes([padding] * padding))
    files = {
        "/all.m3u8": b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1000\nmoved.m3u8\n",
        "/moved.m3u8": "/real/a.m3u8",
        "/real/a.m3u8": playlist("#EXTINF:2,", "a.ts", "#EXTINF:2,", "expired.ts"),
        "/real/a.ts": clip,
        "/locked.m3u8": playlist(
            f'#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0x{iv.hex()}', "#EXTINF:2,", "b.ts"
        ),
        "/key": key,
        "/b.ts": secret,
        "/part.m3u8": playlist("#EXTINF:2,", f"#EXT-X-BYTERANGE:{len(clip)}@{len(secret)}", "c.ts"),
        "/c.ts": secret + clip + clip,
    }
    with serving(files, trusted.context()) as (host, _):
        for name in ("all", "locked", "part"):
            assert count_frames(f"https://{host}/{name}.m3u8") == 40, name


def test_a_socks_proxy_variable_does_no_harm(clip, monkeypatch):
    with serving({"/a.m3u8": playlist("#EXTINF:2,", "a.ts"), "/a.ts": clip}) as (host, _):
        monkeypatch.setenv("ALL_PROXY", f"socks://{host}")
        assert count_frames(f"http://{host}/a.m3u8") == 40


def test_a_playlist_leads_to_no_file(trusted, tmp_path):
    files = {"/a.m3u8": playlist("#EXTINF:2,", write_clip(tmp_path / "own.ts").as_uri())}
    with serving(files) as (host, _), pytest.raises(RemoteError):
        count_frames(f"http://{host}/a.m3u8")
