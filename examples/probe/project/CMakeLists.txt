# A project of its own, as yours would be:
#   cmake -S examples/probe/project -B DIR -DCMAKE_PREFIX_PATH=WHERE_STALLMAP_IS_INSTALLED
cmake_minimum_required(VERSION 4.4)
project(uses_stallmap LANGUAGES CXX)

find_package(stallmap 0.2 REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(uses_stallmap main.cpp)
target_link_libraries(uses_stallmap PRIVATE stallmap::probe CUDA::cudart_static)
