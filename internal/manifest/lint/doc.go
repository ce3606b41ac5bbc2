// Package lint finds what a guest would ignore, misread or break on in its seed files, before it boots.
// Since it reads those files as the guest does, it also puts user-data together from parts.
//
// An error is something that the guest would ignore or break on; whatever might work is at most a warning.
// No finding quotes a value from a file, and a fault that many VMs share is reported once.
//
// # Forms of user-data and vendor-data
//
//   - #cloud-config: the YAML, keys and types, as below.
//   - A script: that nothing stands before #!, its encoding and its line ends.
//   - #include and #include-once: one URL a line. Nothing is fetched.
//   - #cloud-config-archive, gzip and MIME: each thing inside, by its own form, down to 16 levels. For MIME also the
//     boundary, raw non-ASCII text, and a list that replaces an earlier part's.
//   - #part-handler: that both functions are there.
//   - Jinja: the header, that braces and blocks pair up, and the body unless it has statements.
//   - #cloud-config-jsonp, Talos and Ignition: the syntax, and Ignition's version.
//   - #cloud-boothook and cloudbase-init's scripts pass unchecked.
//
// Anything else is an error, since the guest ignores it. The finding names the cause where it can: a comment above the
// header, a code fence, a missing MIME-Version, base64, or a Butane file. A file that is empty gets a warning.
//
// # YAML
//
// cloud-init reads YAML 1.1 with PyYAML, so a file that other tools accept can fail in the guest. A bare
// 52:54:00:12:34:56 is the number 41135085296, permissions: 644 is mode 1204, hostname: no is a boolean, and
// "- echo a: b" in runcmd is a map. A tab, a second document, an unknown tag or a no-break space loses the whole file.
//
// # Keys and types
//
// In a cloud-config, a wrong type or a missing key on which a module is known to break is an error. An unknown key is
// a warning, because a newer cloud-init or a module of the user's may read it. Some spellings that cloud-init's schema
// rejects pass in silence, since they work: packages: git, a quoted "true", an empty list.
//
// In network-config, what netplan refuses is an error, and what works only with netplan is a warning. Across a stack,
// an address that is used twice and a MAC that no NIC has are found too.
//
// # Limits
//
// A file shows at most 50 errors and 50 warnings. YAML beyond yamldoc's count of items gets a warning in place of a
// check, and so does whatever follows about 2 million values or 40 MiB of YAML in a stack's distinct files.
package lint
