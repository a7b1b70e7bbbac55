# Every program of this folder runs once more for each device of devices.c other than the simulator.
set(other_devices double double_conditional gpu gpu_conditional opencl opencl_gpu)

foreach(device ${other_devices})
  foreach(source ${programs})
    get_filename_component(stem ${source} NAME_WE)
    string(REPLACE test_ conformance_ name ${stem})
    add_test(NAME ${name}_${device} COMMAND test_${name})
    set_tests_properties(${name}_${device} PROPERTIES SKIP_RETURN_CODE 77 LABELS conformance TIMEOUT 300
                                                      ENVIRONMENT "SLOTWISE_TEST_DEVICE=${device};${slotwise_opencl_environment}")
  endforeach()
endforeach()

target_sources(test_conformance_helpers PRIVATE ${PROJECT_SOURCE_DIR}/tests/devices/opencl/choice.c)
