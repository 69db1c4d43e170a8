"""Known values from the kernel's own code, with debuginfo and then with BTF or kallsyms alone."""

import os

from harness import TestCase, fixture, without_debug_symbols
from machine_state import covered, loaded

WORK = fixture("kernel_work.c")


class WithDebuginfo(TestCase):
    def test_a_line_of_tcp_sendmsg_locked(self):
        common = "sk->__sk_common"
        hits = self.trace(f"tcp_sendmsg_locked:10 size from={common}.skc_rcv_saddr:ipv4 "
                          f"to={common}.skc_daddr:ipv4 sport={common}.skc_num "
                          f"dport={common}.skc_dport:be16", "--", WORK, "transfer").hits
        self.assertEqual([hit["args"] for hit in hits],
                         [{"size": size, "from": "127.0.0.2", "to": "127.0.0.3", "sport": 4712,
                           "dport": 4711} for size in (100, 200, 300)])
        self.assertEqual(hits[0]["site"]["file"], "net/ipv4/tcp.c")

    def test_inlined_kmalloc_has_its_size(self):
        """One module's copies: the kernel's two thousand take minutes here, and are in make bench."""
        # binfmt_misc allocates room for a rule and a header before it finds the rule to be nonsense.
        script = ("mount -t binfmt_misc none . && cd $PWD && "
                  "for size in 100 1100; do printf %${size}s >register; done; exit 0")
        with loaded("binfmt_misc"):
            hits = self.trace("binfmt_misc:kmalloc size", "--", "unshare", "-m", "sh", "-c", script).hits
        small, large = (hit["args"]["size"] for hit in hits)
        self.assertEqual(large - small, 1000)
        self.assertIn(small, range(100, 300))

    def test_a_bitfield_of_a_packet(self):
        hits = self.trace("packet_rcv skb->len skb->pkt_type", "--", WORK, "datagram").hits
        outgoing, to_this_host = 4, 0
        self.assertEqual([hit["args"] for hit in hits],
                         [{"skb->len": 14 + 20 + 8 + 77, "skb->pkt_type": outgoing},
                          {"skb->len": 20 + 8 + 77, "skb->pkt_type": to_this_host}])

    def test_a_line_that_starts_with_a_jump_label(self):
        hits = self.trace("__netif_receive_skb_core:7 pfmemalloc", "--", WORK, "datagram").hits
        self.assertEqual([hit["args"] for hit in hits], [{"pfmemalloc": False}])

    def test_link_path_walk_once_a_lookup(self):
        hits = self.trace("link_path_walk name", "--", WORK, "look-up").hits
        self.assertEqual([hit["args"]["name"] for hit in hits].count("/tmp/././."), 5)

    def test_no_return_of_a_sleeper_is_lost(self):
        result = self.trace("pipe_read%call $retval", "--", WORK, "sleep")
        self.assertEqual([hit["args"] for hit in result.hits], [{"$retval": 1}] * 300)
        self.assertEqual((result.summary["missed"], result.summary["lost"]), (0, 0))


class WithoutDebuginfo(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.enterClassContext(without_debug_symbols())

    def test_btf_names_and_types_the_parameters(self):
        result = self.trace("do_sys_openat2%call dfd filename how->flags $retval",
                            "do_mmap len pgoff name=file->f_path.dentry->d_name.name",
                            "tcp_sendmsg size state=sk->sk_socket->state",
                            "--", WORK, "look-up", "map", "transfer")
        self.assertIn({"dfd": -100, "filename": "/tmp/no such file", "how->flags": 0o100000
                       if os.uname().machine == "x86_64" else 0o400000, "$retval": -2},
                      result.args_in("do_sys_openat2"))
        # On x86-64's 6.12, pgoff is the seventh parameter and so on the stack.
        self.assertIn({"len": 0x7b000, "pgoff": 3, "name": "kernel_work"},
                      result.args_in("do_mmap"))
        self.assertEqual(result.args_in("tcp_sendmsg"),
                         [{"size": size, "state": "SS_CONNECTED"} for size in (100, 200, 300)])

    def test_exploring(self):
        self.assertEqual([(item["name"], item["type"]) for item in self.sonde("vars", "--json", "vfs_read").json],
                         [("file", "struct file *"), ("buf", "char *"), ("count", "size_t"),
                          ("pos", "loff_t *")])
        functions = self.sonde("funcs", "--json", "vfs_read|do_int3").json
        self.assertEqual({item["name"]: item["probeable"] for item in functions},
                         {"vfs_read": True, "do_int3": False})

    def test_a_line_asks_for_the_package(self):
        for words in (["add", "-n", "vfs_read:3"], ["lines", "vfs_read"]):
            self.assertIn(f"linux-image-{os.uname().release}-dbg", self.sonde(*words, status=1).stderr)

    def test_kallsyms_alone_gives_numbered_arguments(self):
        with covered("/sys/kernel/btf"):
            hits = self.trace("tcp_sendmsg%call size=$arg3:u64 sent=$retval:s32", "--", WORK, "transfer").hits
            refusal = self.sonde("add", "-n", "tcp_sendmsg size", status=1).stderr
        self.assertEqual([hit["args"] for hit in hits],
                         [{"size": size, "sent": size} for size in (100, 200, 300)])
        self.assertIn("debuginfo", refusal)
