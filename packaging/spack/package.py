"""The Spack recipe; doc/install.md says how to use it."""

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import depends_on, license, provides, variant, version


class ArmciRma(AutotoolsPackage):
    """ARMCI, the one-sided layer under Global Arrays, on MPI-3 RMA and shared memory."""

    # Built from a checkout or an unpacked tarball, with `spack dev-build`.
    has_code = False

    license("BSD-3-Clause")

    version("2.0.0")

    variant("shared", default=True, description="Build the shared library too")

    provides("armci")

    depends_on("c", type="build")
    depends_on("mpi@3:")
    depends_on("autoconf", type="build")
    depends_on("automake", type="build")
    depends_on("libtool", type="build")

    def configure_args(self) -> list[str]:
        return [f"MPICC={self.spec['mpi'].mpicc}", *self.enable_or_disable("shared")]
