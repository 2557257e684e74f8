//! Converts between a live type and its frozen one, field by field.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::{Arrival, GameTime, Label, Pixel, Point};

/// The form that recordings keep of a `Live`.
pub trait Frozen<Live> {
    fn freeze(live: Live) -> Self;
    fn thaw(self) -> Live;
}

/// Declares frozen structs, each `for` a live one with fields of the same names.
///
/// A live struct that gains a field no longer compiles, so nothing can be left out of the state by oversight.
#[macro_export]
macro_rules! frozen {
    ($($public:vis struct $name:ident for $live:path { $($(#[$serde:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Serialize, Deserialize)]
        $public struct $name {
            $($(#[$serde])* $field: $type,)*
        }

        impl Frozen<$live> for $name {
            fn freeze(live: $live) -> Self {
                Self { $($field: Frozen::freeze(live.$field),)* }
            }

            fn thaw(self) -> $live {
                $live { $($field: self.$field.thaw(),)* }
            }
        }
    )*};
}

/// Types that are stored as they are.
#[macro_export]
macro_rules! plain {
    ($($type:ty),*) => {$(
        impl $crate::Frozen<$type> for $type {
            fn freeze(live: Self) -> Self {
                live
            }

            fn thaw(self) -> Self {
                self
            }
        }
    )*};
}
plain!(bool, u16, u64, usize, f32, f64, Arrival, GameTime, Label, Pixel, Point, Arc<str>);

/// Lists, which are converted item by item.
macro_rules! lists {
    ($($list:ident),*) => {$(
        impl<Live, Item: Frozen<Live>> Frozen<$list<Live>> for $list<Item> {
            fn freeze(live: $list<Live>) -> Self {
                live.into_iter().map(Item::freeze).collect()
            }

            fn thaw(self) -> $list<Live> {
                self.into_iter().map(Item::thaw).collect()
            }
        }
    )*};
}
lists!(Vec, VecDeque);

impl<Live, Item: Frozen<Live>> Frozen<Option<Live>> for Option<Item> {
    fn freeze(live: Option<Live>) -> Self {
        live.map(Item::freeze)
    }

    fn thaw(self) -> Option<Live> {
        self.map(Item::thaw)
    }
}

impl<Live, Item: Frozen<Live>, const N: usize> Frozen<[Live; N]> for [Item; N] {
    fn freeze(live: [Live; N]) -> Self {
        live.map(Item::freeze)
    }

    fn thaw(self) -> [Live; N] {
        self.map(Item::thaw)
    }
}

impl<Live, Item: Frozen<Live>> Frozen<(usize, Live)> for (usize, Item) {
    fn freeze((place, live): (usize, Live)) -> Self {
        (place, Item::freeze(live))
    }

    fn thaw(self) -> (usize, Live) {
        (self.0, self.1.thaw())
    }
}
