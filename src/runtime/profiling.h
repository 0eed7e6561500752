/* Starts and stops the profile that ARMCI_PROFILE asks for, and reports it. Every function here is
 * collective over the world. */
#pragma once

#include "profile/record.h"

/* Both do nothing unless ARMCI_PROFILE is set. Stopping prints the table and saves the file. */
void arx_profile_start(void);
void arx_profile_stop(void);

/* Carries out the program's barrier on the world while the profile is on, after a fence of all
 * targets. It also saves the profile so far, if a save is due. */
void arx_profile_world_barrier(void);
