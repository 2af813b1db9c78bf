"""add_licences.py FOLDER CMAKE_CACHE: gives an unpacked wheel the terms of the other software in it.

They come from the Debian packages that it was built with. It fails if it cannot find some, so that
no wheel is made without them.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path


def package_of(path: str) -> str:
    found = subprocess.run(["dpkg-query", "--search", Path(path).resolve()], capture_output=True, text=True)
    if found.returncode:
        sys.exit(f"The licence of {path} is not known, since it is from no Debian package")
    return found.stdout.split(":")[0]


def copied_packages(wheel: Path, metadata: Path) -> list[str]:
    """Those whose shared libraries auditwheel has put in the wheel."""
    components = json.loads((metadata / "sboms/auditwheel.cdx.json").read_text())["components"]
    packages = [each["name"] for each in components if each["purl"].startswith("pkg:deb/")]
    libraries = sorted(each.name for each in wheel.glob("tinct.libs/*"))
    if len(packages) != len(libraries):
        sys.exit(f"Not each of {libraries} is from one of {packages}, so a licence is not known")
    return packages


def toolkit_licence(libdevice: str) -> Path:
    """It lies above libdevice: in the toolkit, or in the metadata of NVIDIA's Python package."""
    for folder in Path(libdevice).parents[:5]:
        for pattern in "EULA.txt", "nvidia_nvvm-*/**/Licen*", "*/nvidia_nvvm-*/**/Licen*":
            if found := next(folder.glob(pattern), None):
                return found
    return Path("/usr/share/doc", package_of(libdevice), "copyright")


def main(wheel: Path, cache: Path) -> None:
    settings = dict(re.findall(r"(?m)^(\w+):\w+=(.*)$", cache.read_text()))
    (metadata,) = wheel.glob("*.dist-info")
    linked = [
        settings["TINCT_LLVM_CONFIG"],
        settings["XXHASH_INCLUDEDIR"] + "/xxhash.h",
        settings["DLPACK_INCLUDE_DIR"] + "/dlpack/dlpack.h",
    ]
    if (wheel / "tinct/lib/tinct/libtinct-amdgpu.so").exists():
        linked.append(settings["TINCT_HIP_OCML"])
    packages = [*map(package_of, linked), *copied_packages(wheel, metadata)]
    terms = {name: Path("/usr/share/doc", name, "copyright") for name in packages}
    for path in list(terms.values()):
        for common in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", path.read_text()):
            terms[Path(common).name] = Path(common)
    if (wheel / "tinct/lib/tinct/libtinct-cuda.so").exists():
        terms["libdevice"] = toolkit_licence(settings["TINCT_CUDA_LIBDEVICE"])
    for name, path in terms.items():
        shutil.copyfile(path, metadata / "licenses" / f"{name}.txt")


main(*map(Path, sys.argv[1:]))
