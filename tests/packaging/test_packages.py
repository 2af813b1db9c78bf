"""The ways to adopt Tinct, each followed outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from commands import ROOT, outside_libraries, run, run_main_example

BUILD = Path(os.environ["BUILD"])
SAXPY = "10.5 21 31.5 42\n"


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
    run_main_example(prefix / "bin/tinct")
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


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    """The main package, and then that for MPI if there is one."""
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs Debian's tools")
    folder = tmp_path_factory.mktemp("debs")
    pack("DEB", folder)
    return [*folder.glob("tinct_*.deb"), *folder.glob("tinct-*.deb")]


def private_dpkg(root, installed):
    """The command for a system of its own, whose database is a copy of this one's if `installed`.

    The packages' scripts cannot be confined to it without privileges, so their ldconfig only leaves a mark.
    """
    database = root / "var/lib/dpkg"
    (database / "info").mkdir(parents=True)
    (database / "status").write_text(Path("/var/lib/dpkg/status").read_text() if installed else "")
    (database / "info/format").write_text("1\n")
    (root / "ldconfig").write_text(f"#!/bin/sh\ntouch '{root}/marked'\n")
    (root / "ldconfig").chmod(0o755)
    forced = "--force-not-root,script-chrootless,bad-path"
    return "env", f"PATH={root}:{os.environ['PATH']}", "dpkg", f"--root={root}", f"--log={root}/log", forced


def test_deb(debs, tmp_path):
    root = tmp_path / "root"
    dpkg = private_dpkg(root, installed=True)
    run(*dpkg, "--install", *debs)
    assert (root / "marked").exists() and (root / "usr/share/doc/tinct/NOTICE").exists()
    assert (root / "var/lib/dpkg/info/tinct.shlibs").read_text().startswith("libtinct ")
    use_installation(root / "usr")
    run(*dpkg, "--purge", *(deb.name.split("_")[0] for deb in debs))
    assert not (root / "usr").exists()


def test_deb_is_refused_without_its_dependencies(debs, tmp_path):
    dpkg = private_dpkg(tmp_path / "root", installed=False)
    done = subprocess.run([*dpkg, "--install", debs[0]], capture_output=True, text=True)
    assert done.returncode and "tinct depends on libcjson1" in done.stderr


def test_deb_depends_on_just_what_it_links(debs, tmp_path):
    for deb in debs:
        root = tmp_path / deb.stem
        run("dpkg-deb", "--extract", deb, root)
        owners = set()
        for name, path in outside_libraries(root).items():
            pattern = f"*/{path.resolve().parent.name}/{path.resolve().name}"
            owners.add("tinct" if "libtinct" in name else run("dpkg-query", "--search", pattern).split(":")[0])
        assert {each.split()[0] for each in run("dpkg-deb", "--field", deb, "Depends").split(",")} == owners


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
