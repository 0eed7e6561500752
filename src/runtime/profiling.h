/* This module starts and stops the profile that ARMCI_PROFILE asks for, and reports the profile.
 * Every function here is collective over the world. */
#pragma once

#include "profile/record.h"

/* Both functions do nothing unless ARMCI_PROFILE is set. arx_profile_stop prints the profile's
 * summary table and saves its file. */
void arx_profile_start(void);
void arx_profile_stop(void);

/* Carries out the program's barrier on the world group while profiling is on. The function fences
 * all targets, waits for all ranks, and then saves the profile so far if a save is due. */
void arx_profile_world_barrier(void);
