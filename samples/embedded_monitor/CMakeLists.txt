cmake_minimum_required(VERSION 3.25)
project(embedded_monitor LANGUAGES CXX)

find_package(whilst REQUIRED)

add_executable(embedded_monitor main.cpp)
target_link_libraries(embedded_monitor PRIVATE whilst::whilst)
