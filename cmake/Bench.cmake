# `ctest -L bench`: plan one run, measure it, then report on whatever it holds.
# `suite` measures all families in rounds. A family's own test measures only what is still missing,
# which is all of it under `ctest -R bench.FAMILY`, and fails if one of its cases did.
set(bench_step ${CMAKE_COMMAND}
  -DSTALLMAP=$<TARGET_FILE:stallmap> -DPYTHON=${STALLMAP_PYTHON} -DSOURCE=${PROJECT_SOURCE_DIR}
  -DBUILD=${PROJECT_BINARY_DIR})
set(bench_script ${CMAKE_CURRENT_LIST_DIR}/BenchStep.cmake)

foreach(step start suite ${STALLMAP_FAMILIES} report)
  set(fixture FIXTURES_REQUIRED)
  if(step STREQUAL start)
    set(fixture FIXTURES_SETUP)
  elseif(step STREQUAL report)
    set(fixture FIXTURES_CLEANUP)
  endif()
  add_test(NAME bench.${step} COMMAND ${bench_step} -DSTEP=${step} -P ${bench_script})
  set_tests_properties(bench.${step} PROPERTIES LABELS bench RUN_SERIAL ON ${fixture} bench_run)
  if(step IN_LIST STALLMAP_FAMILIES)
    set_tests_properties(bench.${step} PROPERTIES DEPENDS bench.suite)
  endif()
endforeach()

# ctest hides a test's output, so the last word is printed after all of them.
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake
  "set(CTEST_CUSTOM_POST_TEST [[\"${CMAKE_COMMAND}\" -DSTEP=announce \"-DBUILD=${PROJECT_BINARY_DIR}\" -P \"${bench_script}\"]])\n")

add_custom_target(reference-report USES_TERMINAL VERBATIM
  COMMAND ${STALLMAP_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/report.py ${PROJECT_SOURCE_DIR}/results
          --out ${PROJECT_BINARY_DIR}/reference-report)
