from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["formulacl*"]), "formulacl.kernels"],
    package_dir={"formulacl.kernels": "kernels"},
)
