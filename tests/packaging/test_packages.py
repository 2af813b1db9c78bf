"""The ways to adopt Tinct, each followed outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD"])
SAXPY = "10.5 21 31.5 42\n"


def run(*words, **environment):
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TINCT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TINCT_BACKEND", "cpu")


def pack(generator, folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Where the .tar.gz has been unpacked."""
    folder = tmp_path_factory.mktemp("archive")
    pack("TGZ", folder)
    (folder / "anywhere").mkdir()
    run("tar", "-xf", *folder.glob("tinct-*.tar.gz"), "--strip-components=1", "-C", folder / "anywhere")
    return folder / "anywhere"


def use_installation(prefix):
    assert f"{prefix}/lib/tinct/libtinct-cpu.so" in run(prefix / "bin/tinct", "backends")
    run(prefix / "bin/tinct", "run", "--save", "image=out.png", ROOT / "examples/marbling.py", "setup", "paint")
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    flags = run("pkg-config", "--cflags", "--libs", "tinct", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")
    run("cc", "-o", "saxpy", ROOT / "examples/saxpy.c", *flags.split())
    assert run("./saxpy") == SAXPY
    run("cmake", "-S", ROOT / "examples", "-B", "examples", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "examples")
    assert run("examples/saxpy") == SAXPY
    assert Path("examples/plate").exists() == (prefix / "lib/libtinct_mpi.so").exists()
    for library in [prefix / "bin/tinct", *prefix.glob("lib/**/*.so")]:
        assert str(BUILD) not in run("readelf", "--dynamic", library)


def test_archive(prefix):
    use_installation(prefix)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's tools")
def test_deb(tmp_path):
    pack("DEB", tmp_path)
    (package,) = tmp_path.glob("tinct_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert "libcjson" in depends and "mpi" not in depends
    run("dpkg-deb", "--extract", package, "root")
    use_installation(tmp_path / "root/usr")


def test_fetch_content(tmp_path):
    git = "git", "--git-dir=repository", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=test@invalid"
    run("git", "init", "--bare", "--initial-branch=main", "repository")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=The working tree")
    sample = re.search(r"```cmake\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)[1]
    Path("CMakeLists.txt").write_text(sample)
    shutil.copy(ROOT / "examples/saxpy.c", "host.c")
    run("cmake", "-S", ".", "-B", "build", f"-DTINCT_URL=file://{tmp_path}/repository", "-GNinja")
    run("cmake", "--build", "build", "--target", "host")
    assert run("build/host") == SAXPY


def test_headers_are_cpp(prefix):
    """Each stands alone, and gives C linkage to every function that the libraries have."""
    headers = sorted(prefix.glob("include/tinct/*.h"))
    flags = [f"-I{prefix}/include", *(f"-isystem{each}" for each in os.environ["INCLUDES"].split(":") if each)]
    compiler = "c++", "-std=c++11", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-DOMPI_SKIP_MPICXX", *flags
    symbols = run("nm", "--defined-only", *prefix.glob("lib/*.a")) + run("nm", "-D", prefix / "lib/libtinct.so")
    defined = set(re.findall(r" T (\w+)", symbols))
    assert "tinct_launch" in defined and len(headers) > 10
    for header in headers:
        functions = defined & set(re.findall(r"(?m)^(?:\w[^(\n]*[ *])?(\w+)\(", header.read_text()))
        again = "".join(f'extern "C" decltype({name}) {name};\n' for name in functions)
        Path(f"{header.stem}.cpp").write_text(f"#include <tinct/{header.name}>\n{again}")
    run(*compiler, *Path().glob("*.cpp"))


def test_man_page_has_every_option(prefix):
    page = prefix / "share/man/man1/tinct.1"
    assert run("sh", "-c", 'groff -man -ww -z "$0" 2>&1', page) == ""
    common, *sections = page.read_text().replace("\\-", "-").split("\n.SS ")
    described = {section.split()[0]: common + section for section in sections}
    assert set(described) == set(re.findall(r"(?m)^  (\w+) ", run(prefix / "bin/tinct", "--help")))
    for command, text in described.items():
        for option in re.findall(r"--[a-z][a-z-]*", run(prefix / "bin/tinct", command, "--help")):
            assert option in text or f"tinct run {option}" in run(prefix / "bin/tinct", command, "--help")


@pytest.mark.parametrize(
    "line, offered",
    [
        ("co", "compile conform"),
        ("run --sa", "--save"),
        ("replay --co", "--compare --config"),
        ("run --backend in", "interp"),
        ("conform cp", "cpu"),
        ("compile --emit a", "asm"),
        ("cache i", "info"),
        ("run mo", ""),
    ],
)
def test_completion(prefix, line, offered):
    script = (
        '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tinct "$1" "${@: -1}" "${@: -2:1}"; echo ${COMPREPLY[*]}'
    )
    completion = prefix / "share/bash-completion/completions/tinct"
    assert run("bash", "-c", script, completion, prefix / "bin/tinct", *line.split()) == offered + "\n"
