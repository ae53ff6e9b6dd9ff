//! The one way in which a key of sled is changed.

/// Sets a key, or with `None`, removes it. sled splits or merges a page only at the next access, even if that is a
/// read. So this reads the key back, lest a reader write to sled after it has been stamped.
pub fn write(tree: &sled::Tree, key: &[u8], value: Option<&[u8]>) -> sled::Result<()> {
    match value {
        Some(value) => tree.insert(key, value)?,
        None => tree.remove(key)?,
    };
    tree.get(key).map(drop)
}
