# A CMake project that uses an installed armci-rma:
#
#   cmake -S examples/cmake -B consumer -DCMAKE_PREFIX_PATH=$PREFIX && cmake --build consumer
cmake_minimum_required(VERSION 3.13)
project(armci_consumer C)

find_package(ARMCI 1.0 REQUIRED)

add_executable(put_get ../put_get.c)
target_link_libraries(put_get PRIVATE ARMCI::armci)
