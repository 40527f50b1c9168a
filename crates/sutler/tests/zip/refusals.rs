//! Entries that are refused, while the others still load.

use crate::made::*;

#[test]
fn an_entry_that_would_leave_the_root_is_refused_by_its_path() {
    for path in
        ["../a", "b/../../a", "..\\a", "/a", "\\\\host\\a", "C:\\a", "c:a", "./C:/a", "%2F\0"]
    {
        let assets = mount(in_memory(zip_of(Stored, &[("a", "good"), (path, "bad")])));
        let listed = names(&assets);
        assert_eq!((listed.len(), read(&assets, "a")), (2, b"good".into()));
        assert!(!listed[0].contains(['/', '\\']));
        assert_fails(&assets, &listed[0], &format!("the zip calls it \"{path}\""));
    }
}

#[test]
fn encryption_and_other_methods_fail_only_their_entry() {
    let mut zip = zip_of(Stored, &[("locked", "text"), ("packed", "text"), ("plain", "text")]);
    edit(&mut zip, "locked", FLAGS, &[1]);
    edit(&mut zip, "packed", METHOD, &[12]);
    let assets = mount(in_memory(zip));
    assert_fails(&assets, "locked", "encrypted");
    assert_fails(&assets, "packed", "method, 12 (BZIP2), is not supported");
    assert_eq!(read(&assets, "plain"), b"text");
}

#[test]
fn the_entries_that_expand_most_are_refused_until_the_others_fit_the_limit() {
    let zeros = |len| vec![0; len];
    let files =
        [("large", zeros(900_000)), ("small", zeros(500_000)), ("text", letters(1, 2_000_000))];
    let limited = |bytes| mount(in_memory(zip_of(Deflated, &files)).with_expansion_limit(bytes));
    let assets = limited(1_000_000);
    assert_fails(&assets, "large", "expansion limit");
    assert_eq!([read(&assets, "small").len(), read(&assets, "text").len()], [500_000, 2_000_000]);
    assert_eq!(read(&limited(1_400_000), "large").len(), 900_000);
}

#[test]
fn by_default_a_megabyte_may_not_become_a_gigabyte() {
    let mut zip = zip_of(Stored, &[("bomb", vec![0; 1 << 20])]);
    edit(&mut zip, "bomb", METHOD, &[8]);
    edit(&mut zip, "bomb", SIZE, &(1u32 << 30).to_le_bytes());
    assert_fails(&mount(in_memory(zip)), "bomb", "expansion limit of 512");
}

#[test]
fn entries_may_not_share_their_data() {
    let mut zip = zip_of(Deflated, &[("first", "text"), ("second", "text")]);
    edit(&mut zip, "second", OFFSET, &[0; 4]);
    let assets = mount(in_memory(zip));
    assert_fails(&assets, "first", "damaged");
    assert_eq!(read(&assets, "second"), b"text");
}
