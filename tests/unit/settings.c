/* Reading settings, and the manual's table of them. */
#include "base/settings.h"
#include "expect.h"

#include <string.h>

#define REFUSED (-2)

static const struct {
    enum arx_setting_id id;
    const char *text;
    long long value;
} cases[] = {
    {ARX_SHM, "0", ARX_OFF},
    {ARX_SHM, " No ", ARX_OFF},
    {ARX_SHM, "FALSE\r", ARX_OFF},
    {ARX_SHM, "\toFf", ARX_OFF},
    {ARX_SHM, "  ", ARX_ON},
    {ARX_SHM, "maybe", REFUSED},
    {ARX_SHM, "auto", REFUSED},
    {ARX_SHM, "-1", REFUSED},
    {ARX_VERBOSE, "Yes", ARX_ON},
    {ARX_VERBOSE, "T", ARX_ON},
    {ARX_VERBOSE, "2", ARX_ON},
    {ARX_PROGRESS_THREAD, "AUTO", ARX_AUTO},
    {ARX_PROGRESS_THREAD, "true", ARX_ON},
    {ARX_ORDERING, " Strict", ARX_ORDERING_STRICT},
    {ARX_ORDERING, "stric", REFUSED},
    {ARX_IOV_METHOD, "BATCHED", 3},
    {ARX_MEMGET_HEAP, "64M", 64 * MIB},
    {ARX_MEMGET_HEAP, " 64 mb ", 64 * MIB},
    {ARX_MEMGET_HEAP, "1.5GiB", 1536 * MIB},
    {ARX_MEMGET_HEAP, "4096", 4096},
    {ARX_MEMGET_HEAP, "1,024", REFUSED},
    {ARX_MEMGET_HEAP, "M", REFUSED},
    {ARX_MEMGET_HEAP, "-5M", REFUSED},
    {ARX_MEMGET_HEAP, "99999999999T", REFUSED},
    {ARX_TIMEOUT, "30", 30000000},
    {ARX_TIMEOUT, ".5 S", 500000},
    {ARX_TIMEOUT, "5min", 300000000},
    {ARX_TIMEOUT, "Off", 0},
    {ARX_TIMEOUT, "soon", REFUSED},
    {ARX_PROGRESS_RANKS, " 2 ", 2},
    {ARX_PROGRESS_RANKS, "Off", 0},
    {ARX_PROGRESS_RANKS, "YES", 1},
    {ARX_PROGRESS_RANKS, "1.5", REFUSED},
    {ARX_PROGRESS_RANKS, "-1", REFUSED},
    {ARX_PROGRESS_RANKS, "99999999999", REFUSED},
    {ARX_PROGRESS_CPUS, " Auto", ARX_AUTO},
    {ARX_RANKS_PER_THREAD, "0", REFUSED},
    {ARX_PROGRESS_CPUS, "Spare", ARX_CPUS_SPARE},
    {ARX_PROGRESS_CPUS, "OFF", ARX_OFF},
    {ARX_PROGRESS_CPUS, "0", ARX_CPUS_LISTED},
    {ARX_PROGRESS_CPUS, "63, 124-127", ARX_CPUS_LISTED},
    {ARX_PROGRESS_CPUS, "63-60", REFUSED},
    {ARX_PROGRESS_CPUS, "last", REFUSED},
    {ARX_PROGRESS_USLEEP, "2ms", 2000},
    {ARX_PROGRESS_USLEEP, "70", 70},
    {ARX_PROGRESS_USLEEP, "Auto", -1},
};

static void test_values(void)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const struct arx_setting *setting = &arx_setting_table[cases[i].id];
        long long value;

        snprintf(test_context, sizeof test_context, "%s=%s", setting->name, cases[i].text);
        if (cases[i].value == REFUSED) {
            EXPECT(!arx_setting_parse(setting, cases[i].text, &value));
            continue;
        }
        setenv(setting->name, cases[i].text, 1);
        arx_settings_read();
        EXPECT_EQ(arx_settings[cases[i].id], cases[i].value);
    }
    setenv("ARMCI_PROFILE", " My Run.json ", 1);
    arx_settings_read();
    EXPECT(arx_settings[ARX_PROFILE] == ARX_ON && strcmp(arx_profile_file, "My Run.json") == 0);
    setenv("ARMCI_PROFILE", "On", 1);
    arx_settings_read();
    EXPECT(arx_settings[ARX_PROFILE] == ARX_ON && arx_profile_file == NULL);
}

static void test_profile_is_off(void)
{
    static const char *const texts[] = {"none", "None", "\"0\"", " ' off ' ", "\"\""};

    for (int i = 0; i < COUNT_OF(texts); i++) {
        setenv("ARMCI_PROFILE", texts[i], 1);
        arx_settings_read();
        EXPECT(arx_settings[ARX_PROFILE] == ARX_OFF && arx_profile_file == NULL);
    }
}

static void expect_progress(long long thread, long long cpus, long long ranks)
{
    arx_settings_read();
    EXPECT_EQ(arx_settings[ARX_PROGRESS_THREAD], thread);
    EXPECT_EQ(arx_settings[ARX_PROGRESS_CPUS], cpus);
    EXPECT_EQ(arx_settings[ARX_PROGRESS_RANKS], ranks);
}

/* Our own variables come first, then MPI-PR's, and then the site's default. */
static void test_who_chooses_progress(void)
{
    unsetenv("ARMCI_PROGRESS_THREAD");
    unsetenv("ARMCI_PROGRESS_CPUS");
    unsetenv("ARMCI_PROGRESS_RANKS");
    arx_default_progress = "auto";
    expect_progress(ARX_AUTO, ARX_AUTO, 0);
    EXPECT(arx_settings_allow_default_threads() && !arx_settings_ask_for_threads());
    arx_default_progress = "none";
    expect_progress(ARX_AUTO, ARX_AUTO, 0);
    EXPECT(!arx_settings_allow_default_threads());
    arx_default_progress = "ranks";
    expect_progress(ARX_AUTO, ARX_AUTO, 1);
    arx_default_progress = "thread";
    expect_progress(ARX_ON, ARX_AUTO, 0);
    arx_default_progress = "spare";
    expect_progress(ARX_ON, ARX_CPUS_SPARE, 0);
    setenv("GA_NUM_PROGRESS_RANKS_PER_NODE", " 6", 1);
    expect_progress(ARX_AUTO, ARX_AUTO, 6);
    setenv("ARMCI_PROGRESS_THREAD", "off", 1);
    expect_progress(ARX_OFF, ARX_AUTO, 0);
}

static void test_manual(void)
{
    static char manual[32768];
    char text[512];
    int rows = 0;

    snprintf(text, sizeof text, "%s/doc/settings.md", getenv("srcdir") ? getenv("srcdir") : ".");
    FILE *file = fopen(text, "r");
    EXPECT(file != NULL && fread(manual, 1, sizeof manual - 1, file) > 0);
    fclose(file);
    for (const struct arx_setting *s = arx_setting_table; s < arx_setting_table + ARX_SETTING_COUNT;
         s++) {
        char takes[64];

        arx_setting_describe(s, takes, sizeof takes);
        snprintf(test_context, sizeof test_context, "| `%s` | %s | %s | %s | %s |", s->name, takes,
                 s->default_text, s->collective ? "rank 0" : "each rank", s->effect);
        EXPECT(strstr(manual, test_context) != NULL);
    }
    for (const char *at = manual; (at = strstr(at, "\n| `ARMCI_")) != NULL; at++)
        rows++;
    EXPECT_EQ(rows, ARX_SETTING_COUNT);
}

int main(void)
{
    test_values();
    test_profile_is_off();
    test_who_chooses_progress();
    test_manual();
    return report_success(expectations_met);
}
