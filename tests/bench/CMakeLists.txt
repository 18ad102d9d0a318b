add_executable(bench_speed EXCLUDE_FROM_ALL speed.cpp speed_baseline.cpp)
target_link_libraries(bench_speed PRIVATE test_support CLI11::CLI11)
target_compile_definitions(bench_speed PRIVATE SPEED_BASELINE_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/speed_baseline.py")

add_executable(bench_sensitivity EXCLUDE_FROM_ALL sensitivity.cpp)
target_link_libraries(bench_sensitivity PRIVATE test_support CLI11::CLI11)
target_compile_definitions(bench_sensitivity PRIVATE MODELS_FOLDER="${PROJECT_SOURCE_DIR}/tests/models")

add_executable(bench_python_rows EXCLUDE_FROM_ALL python_rows.cpp)
target_link_libraries(bench_python_rows PRIVATE test_support CLI11::CLI11)
