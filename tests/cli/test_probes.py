"""Lasting probes: add, list and del."""

import os
import shutil
import subprocess

from harness import SONDE, TRACEFS, fixture, needs_tool, needs_uprobes
from harness.fixtures import faulty_system
from harness.live import LiveTestCase
from harness.tracefs import definitions, write_tracefs

FAULTY = faulty_system()
# make bench has 10,000.
MANY_PROBES = 500
WITHOUT_BUILD_ID = {level: fixture("workload.c", flags=(level, "-pthread", "-Wl,--build-id=none"))
                    for level in ("-O0", "-O2")}


class ProbesCase(LiveTestCase):
    def add(self, *specs, flags=(), **options):
        return self.sonde("add", "-x", self.program, *flags,
                          *(f"{self.group}:{spec}" for spec in specs), **options)

    def listed(self):
        return {probe["event"].split(":")[1]: probe
                for probe in self.sonde("list", "--json", f"{self.group}:*").json}


@needs_uprobes
class Adding(ProbesCase):
    def test_add_list_record_del(self):
        added = self.add("mine=hit n", flags=["--json"]).json
        self.assertEqual([site["definition"].split()[0] for site in added[0]["sites"]],
                         [f"p:{self.group}/mine"])
        result = self.trace("-e", f"{self.group}:mine", "--", self.program, "loop", 3)
        self.assertEqual([hit["args"] for hit in result.hits], [{"n": n} for n in range(3)])
        probe = self.listed()["mine"]
        self.assertEqual((probe["hits"], probe["stale"], probe["in_use"]), (3, False, False))
        self.assertEqual(probe["sites"], added[0]["sites"])
        self.assertEqual(self.sonde("del", "--json", f"{self.group}:m*").json,
                         [{"event": f"{self.group}:mine", "removed": True}])
        self.assertEqual(definitions(self.group), [])
        self.assertEqual(self.listed(), {})

    def test_dry_run_and_save_install_nothing(self):
        line = self.add("mine=hit n", flags=["-n"]).stdout
        self.assertRegex(line, rf"^p:{self.group}/mine {self.program}:0x\w+ n=\S+\n$")
        self.add("mine=hit n", flags=["--save", "plan.json"])
        self.assertEqual(definitions(self.group), [])
        self.sonde("add", "--plan", "plan.json")
        self.assertEqual(self.listed()["mine"]["sites"][0]["definition"], line.strip())

    def test_plan_for_another_build_is_refused(self):
        self.add("mine=hit n", flags=["--save", "plan.json"])
        shutil.copy("/bin/true", self.program)
        for command in (["add"], ["trace", "--duration", "1", "-p", os.getpid()]):
            self.assertIn("build", self.sonde(*command, "--plan", "plan.json", status=1).stderr)
        self.assertEqual(definitions(self.program), [])

    def test_plan_for_a_program_without_a_build_id_goes_by_its_code(self):
        shutil.copy(WITHOUT_BUILD_ID["-O2"], self.program)
        self.add("mine=hit n", flags=["--save", "plan.json"])
        self.command("strip", self.program)
        run = ["--plan", "plan.json", "--", self.program, "loop", 2]
        self.assertEqual([hit["args"] for hit in self.trace(*run).hits], [{"n": 0}, {"n": 1}])
        shutil.copy(WITHOUT_BUILD_ID["-O0"], self.program)
        self.assertIn("its code differs", self.trace(*run, status=1).stderr)

    def test_duplicate_is_refused_and_not_appended(self):
        self.add("mine=hit")
        before = definitions(self.group)
        self.assertIn("--replace", self.add("new=hit", "mine=other", status=1).stderr)
        self.assertIn("both called", self.add("two=hit", "two=other", status=1).stderr)
        self.assertEqual(definitions(self.group), before)

    def test_force_numbers_the_name(self):
        self.add("mine=hit")
        self.add("mine=other", "mine=hit n", flags=["-f"])
        self.assertEqual({name: probe["sites"][0]["function"]
                          for name, probe in self.listed().items()},
                         {"mine": "hit", "mine_1": "other", "mine_2": "hit"})
        result = self.trace("-e", f"{self.group}:mine_2", "--", self.program, "loop", 1)
        self.assertEqual([hit["event"] for hit in result.hits], [f"{self.group}:mine_2"])

    def test_replace(self):
        self.define("foreign")
        for _ in range(2):
            self.add("mine=hit", "foreign=other", flags=["--replace"])
        self.add("mine=other n", flags=["--replace"])
        self.assertEqual({name: probe["spec"].split("=")[1] for name, probe in self.listed().items()},
                         {"mine": "other n", "foreign": "other"})
        self.assertEqual(len(definitions(self.group)), 2)

    def test_replace_of_a_probe_in_use(self):
        self.add("first=hit", "mine=hit n")
        trace = self.start_waiting(SONDE, "trace", "-e", f"{self.group}:mine", "--", self.program,
                                   "wait")
        before = self.listed()
        self.add("first=hit", "mine=hit n", flags=["--replace"])
        self.add("mine=hit n", flags=["--replace"])
        refused = self.add("first=other", "mine=other", flags=["--replace"], status=1)
        self.assertIn(f"sonde (pid {trace.pid})", refused.stderr)
        self.assertEqual(self.listed(), before)

    def test_refusal_takes_everything_back(self):
        foreign = self.define("foreign")
        self.add("old=hit n")
        before = self.listed()
        result = self.add("new=hit", "old=other", "foreign=other", "bad=hit", flags=["--replace"],
                          env={"LD_PRELOAD": FAULTY, "REFUSE": "/bad "}, status=1)
        self.assertIn("the kernel refused", result.stderr)
        self.assertEqual(self.listed(), before)
        self.assertIn(foreign, definitions(self.group))

    def test_refusal_shows_the_kernels_reason(self):
        self.add("mine=hit n", flags=["--save", "plan.json"])
        plan = self.dir / "plan.json"
        register = self.add("mine=hit n", flags=["-n"]).stdout.split("=")[1].split(":")[0]
        plan.write_text(plan.read_text().replace(f'"{register}"', '"%nonsense"'))
        self.assertIn("Invalid register name, at 'n=%nonsense",
                      self.sonde("add", "--plan", plan, status=1).stderr)

    def test_plan_cannot_add_a_second_line(self):
        self.add("mine=hit n", flags=["--save", "plan.json"])
        plan = self.dir / "plan.json"
        original = plan.read_text()
        line = self.add("second=hit", flags=["-n"]).stdout.strip()
        register = self.add("mine=hit n", flags=["-n"]).stdout.split("=")[1].split(":")[0]
        for word in (register, "mine", self.program):
            with self.subTest(word):
                self.assertIn(f'"{word}"', original)
                plan.write_text(original.replace(f'"{word}"', f'"{word}\\n{line} #"'))
                self.sonde("add", "--plan", plan, status=1)
                self.assertEqual(definitions(self.group), [])

    def test_names_in_a_program_cannot_add_a_second_line(self):
        victim = self.define("victim")
        deletion = f"\n-:{self.group}/victim"
        renamed = self.dir / f"a{deletion}".replace("/", " ")
        self.command("objcopy", "--strip-debug", f"--redefine-sym=other=other{deletion}",
                     self.program, renamed)
        self.sonde("add", "-x", renamed, f"{self.group}:mine=othe*")
        self.assertEqual(self.trace("-x", renamed, "othe*", "--", renamed, "loop", 2)
                         .hits[0]["site"]["function"], f"other{deletion}")
        self.assertEqual([line.split()[0] for line in definitions(f":{self.group}/")],
                         [victim.split()[0], f"p:{self.group}/mine"])

    def test_spec_cannot_add_a_second_line(self):
        victim = self.define("victim")
        for start in ("mine=hit", "mine=hit n", "mine=hit +0(%sp", "mine=hit n:u8", "mine",
                      'mine=hit s=\\"a'):
            with self.subTest(start):
                self.sonde("add", "-x", self.program,
                           f'{self.group}:{start}\n-:{self.group}/victim\n"', status=2)
                self.assertEqual(definitions(self.group), [victim])

    def test_refused_site_of_a_glob_is_skipped(self):
        place = self.sonde("add", "-n", "-x", self.program, "other").stdout.split()[1]
        env = {"LD_PRELOAD": FAULTY, "REFUSE": place}
        for spec in ("[ho][it][th]* n", "[ho][it][th]*%call n $retval"):
            result = self.trace("-x", self.program, spec, "--", self.program, "loop", 2, env=env)
            self.assertEqual([(hit["site"]["function"], hit["args"]["n"]) for hit in result.hits],
                             [("hit", 0), ("hit", 1)])
            self.assertEqual(result.summary.get("unfinished", 0), 0)
            self.assertRegex(result.stderr, "(?s)skipped.*the kernel refused.*other")
        self.trace("-x", self.program, "othe[r]", "--", "true", env=env, status=1)

    def test_path_that_tracefs_cannot_take(self):
        odd = shutil.copy(self.program, self.dir / "a b#c\nd")
        self.sonde("add", "-x", odd, f"{self.group}:mine=hit n")
        self.assertIn(" /proc/self/fd/", definitions(self.group)[0])
        self.assertEqual(self.listed()["mine"]["sites"][0]["function"], "hit")
        self.assert_counts(self.trace("-e", f"{self.group}:*", "--", odd, "loop", 4).summary, 4)

    def test_calls_of_two_adds_stay_apart(self):
        self.add("a=hit%call n $retval")
        self.add("b=hit%call $retval")
        self.assertEqual(sorted(self.listed()), ["a", "b"])
        result = self.trace("-e", f"{self.group}:*", "--", self.program, "loop", 1)
        self.assertEqual({hit["event"][-1]: hit["args"] for hit in result.hits},
                         {"a": {"n": 0, "$retval": 1}, "b": {"$retval": 1}})
        self.assertEqual(len(self.sonde("del", "--json", f"{self.group}:*").json), 2)
        self.assertEqual(definitions(self.group), [])


@needs_uprobes
class Listing(ProbesCase):
    def test_another_tools_probe_is_mapped_to_its_source(self):
        line = self.define("foreign", "other")
        ours = self.sonde("add", "-n", "--json", "-x", self.program, "other").json[0]["sites"][0]
        probe = self.listed()["foreign"]
        self.assertIsNone(probe["spec"])
        site = probe["sites"][0]
        self.assertEqual((site["function"], site["file"], site["definition"]),
                         ("other", ours["file"], line))
        self.assertIn(site["line"] - ours["line"], range(4))

    def test_redefined_event_loses_its_recipe(self):
        self.add("mine=hit n")
        write_tracefs("uprobe_events", f"-:{self.group}/mine")
        self.define("mine", "other")
        probe = self.listed()["mine"]
        self.assertEqual((probe["spec"], probe["sites"][0]["function"]), (None, "other"))

    def test_replaced_file_is_stale(self):
        self.add("mine=hit")
        os.rename(shutil.copy(self.program, self.dir / "new"), self.program)
        self.assertTrue(self.listed()["mine"]["stale"])
        self.assertIn("stale", self.sonde("list", f"{self.group}:mine").stdout)
        self.add("mine=hit", flags=["--replace"])
        self.assertFalse(self.listed()["mine"]["stale"])

    def test_overwritten_file_is_not_recorded(self):
        self.add("mine=hit")
        shutil.copy("/bin/true", self.program)
        self.assertTrue(self.listed()["mine"]["stale"])
        self.assertIn("could crash", self.trace("-e", f"{self.group}:mine", "--", self.program,
                                                status=1).stderr)

    def test_many_probes(self):
        (self.dir / "specs").write_text("".join(f"{self.group}:p{number}=hit n\n"
                                                for number in range(MANY_PROBES)))
        self.sonde("add", "-q", "-x", self.program, "--specs", "specs")
        listed = self.listed()
        self.assertEqual(len(listed), MANY_PROBES)
        self.assertTrue(all(probe["spec"] for probe in listed.values()))
        self.assertEqual(len(self.sonde("del", "--json", f"{self.group}:*").json), MANY_PROBES)
        self.assertEqual(definitions(self.group), [])


@needs_uprobes
class Deleting(ProbesCase):
    def test_no_match(self):
        self.add("mine=hit")
        missing = f"{self.group}:mien"
        self.assertIn(f"{self.group}:mine",
                      self.sonde("del", f"{self.group}:mine", missing, status=1).stderr)
        self.assertEqual(self.sonde("del", "--if-exists", missing).stdout, "")
        self.assertEqual(len(definitions(self.group)), 1)

    def test_bare_name_leaves_other_tools_groups(self):
        foreign = self.define(f"{self.group}_theirs")
        self.add(f"{self.group}_ours=hit")
        self.assertEqual(self.sonde("del", f"{self.group}_*").stdout,
                         f"removed {self.group}:{self.group}_ours\n")
        self.assertIn("name its group", self.sonde("del", f"{self.group}_*", status=1).stderr)
        self.assertEqual(definitions(self.group), [foreign])

    def test_running_trace_is_left_alone(self):
        trace = self.start_waiting(SONDE, "trace", "-x", self.program, f"{self.group}=hit", "--",
                                   self.program, "wait")
        self.sonde("del", f"*:{self.group}*", status=1)
        [kept] = self.sonde("del", "--json", f"sonde_*:{self.group}*", status=1).json
        self.assertEqual((kept["removed"], kept["reason"]),
                         (False, f"in use by a running trace (pid {trace.pid})"))

    @needs_tool("perf")
    def test_busy_event_names_the_process(self):
        self.add("busy=hit", "free=hit")
        perf = self.start_waiting("perf", "stat", "-e", f"{self.group}:busy", self.program, "wait")
        self.assertEqual({name: probe["in_use"] for name, probe in self.listed().items()},
                         {"busy": True, "free": False})
        busy, free = self.sonde("del", "--json", f"{self.group}:*", status=1).json
        self.assertEqual((busy["removed"], free["removed"]), (False, True))
        self.assertIn(f"(pid {perf.pid})", busy["reason"])
        self.assertIsNotNone(self.listed()["busy"]["spec"])

    def test_busy_event_names_the_instance(self):
        self.add("mine=hit")
        (TRACEFS / "instances" / self.group).mkdir()
        self.addCleanup((TRACEFS / "instances" / self.group).rmdir)
        write_tracefs(f"instances/{self.group}/events/{self.group}/mine/enable", "1")
        self.assertTrue(self.listed()["mine"]["in_use"])
        self.assertIn(f"the ftrace instance {self.group}",
                      self.sonde("del", f"{self.group}:mine", status=1).stderr)
        self.assertIn("an ftrace instance has it enabled",
                      self.trace("-e", f"{self.group}:mine", "--", "true", status=1).stderr)


@needs_uprobes
class Surroundings(ProbesCase):
    def in_own_mounts(self, script, **options):
        return self.command("unshare", "--mount", "sh", "-ec", script, "sh", SONDE, self.program,
                            self.group, **options)

    def test_tracefs_is_mounted(self):
        line = self.define("foreign")
        result = self.in_own_mounts('umount -a -l -t tracefs,debugfs; "$1" list --json "$3:*"')
        self.assertEqual(result.json[0]["sites"][0]["definition"], line)

    def test_without_privilege(self):
        self.dir.chmod(0o755)
        sonde = shutil.copy(SONDE, self.dir)

        def run(*args):
            return subprocess.run([sonde, *args], user=65534, group=65534, extra_groups=[],
                                  cwd=self.dir, capture_output=True, text=True)

        self.assertEqual(run("add", "-n", "-x", self.program, "hit").returncode, 0)
        for args in (["list"], ["del", self.group], ["add", "-x", self.program, "hit"],
                     ["trace", "-o", "/dev/null", "-x", self.program, "hit", "--", "true"]):
            result = run(*args)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr, "(?s)no privilege.*as root")

    def test_store_that_others_could_write_is_not_used(self):
        (self.dir / "elsewhere").mkdir()
        for setup in ("ln -s $PWD/elsewhere /run/sonde", "mkdir -m 777 /run/sonde",
                      "mkdir /run/sonde; chown 65534 /run/sonde"):
            with self.subTest(setup):
                result = self.in_own_mounts(
                    f'mount -t tmpfs none /run; {setup}; "$1" add -x "$2" "$3:mine=hit"', status=1)
                self.assertIn("/run/sonde", result.stderr)
                self.assertEqual(definitions(self.group), [])
                self.assertEqual(list((self.dir / "elsewhere").iterdir()), [])

    def test_full_store_adds_nothing(self):
        specs = " ".join(f'"$3:p{number}=hit"' for number in range(4))
        result = self.in_own_mounts(f'mount -t tmpfs -o size=8k none /run; "$1" add -x "$2" {specs}',
                                    status=1)
        self.assertIn("No space left", result.stderr)
        self.assertEqual(definitions(self.group), [])
