slotwise_sources(sim_sources sim)
slotwise_library(slotwise_sim DESCRIPTION "Slotwise's host simulator" SOURCES ${sim_sources} PACKAGES libffi
                 OBJECTS slotwise_device_parts LIBS ${CMAKE_DL_LIBS})
