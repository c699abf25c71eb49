//! Comparing two models of one database.

use std::collections::{BTreeMap, BTreeSet};

use super::{Catalog, Id, Kind, Object};

#[derive(Clone, Copy, Debug)]
pub enum Difference<'a> {
    Created(&'a Object),
    Dropped(&'a Object),
    Altered(&'a Object, &'a Object),
}

impl<'a> Difference<'a> {
    pub fn before(self) -> Option<&'a Object> {
        match self {
            Self::Dropped(object) | Self::Altered(object, _) => Some(object),
            Self::Created(_) => None,
        }
    }

    pub fn after(self) -> Option<&'a Object> {
        match self {
            Self::Created(object) | Self::Altered(_, object) => Some(object),
            Self::Dropped(_) => None,
        }
    }

    pub fn object(self) -> &'a Object {
        let (Self::Created(object) | Self::Dropped(object) | Self::Altered(object, _)) = self;
        object
    }
}

impl Catalog {
    /// Objects are paired by id, so a rename is told from a drop and a create.
    pub fn diff<'a>(&'a self, after: &'a Self) -> Vec<Difference<'a>> {
        let old = self.objects.values().filter_map(|before| match after.get(&before.id) {
            Some(after) => before.differs(after).then_some(Difference::Altered(before, after)),
            None => Some(Difference::Dropped(before)),
        });
        let new = after.objects.values().filter(|object| self.get(&object.id).is_none());
        old.chain(new.map(Difference::Created)).collect()
    }

    /// The differences that a person would name: a new table, but not each of its columns. What was
    /// dropped and made again under its name counts as altered, or as nothing if it reads the same.
    pub fn news<'a>(&'a self, after: &'a Self) -> Vec<Difference<'a>> {
        let differences = self.diff(after);
        let addresses = |pick: fn(&Difference) -> bool| -> BTreeMap<&str, &Object> {
            differences
                .iter()
                .filter(|it| pick(it))
                .map(|it| (it.object().address.as_str(), it.object()))
                .collect()
        };
        let created = addresses(|it| matches!(it, Difference::Created(_)));
        let dropped = addresses(|it| matches!(it, Difference::Dropped(_)));
        let goes_with_parent = |object: &Object, own: &Self, other: &Self| {
            own.parent(object)
                .is_some_and(|parent| parent.kind != Kind::Schema && other.get(&parent.id).is_none())
                || object.is_implied && !matches!(object.kind, Kind::Label | Kind::Column)
                || object.kind == Kind::Ownership
        };
        let news = differences.iter().filter_map(|difference| match *difference {
            Difference::Created(new)
                if goes_with_parent(new, after, self) || dropped.contains_key(&*new.address) =>
            {
                None
            }
            Difference::Dropped(old) if goes_with_parent(old, self, after) => None,
            Difference::Dropped(old) => match created.get(&*old.address) {
                Some(new) if old.kind != Kind::Table && old.create == new.create => None,
                Some(new) => Some(Difference::Altered(old, new)),
                None => Some(*difference),
            },
            other => Some(other),
        });
        let mut news: Vec<_> = news.collect();
        news.sort_by_key(|difference| (difference.object().kind, &difference.object().address));
        news
    }

    /// For each of this model's objects, the id of the same object in `other`: the one at its
    /// address, or else the one that has its id under a new name.
    pub fn counterparts(&self, other: &Self) -> BTreeMap<Id, Id> {
        let addresses = other.by_address();
        let by_address =
            |object: &Object| Some((object.id.clone(), addresses.get(&*object.address)?.id.clone()));
        let mut pairs: BTreeMap<_, _> = self.objects.values().filter_map(by_address).collect();
        if self.instance == other.instance {
            let taken: BTreeSet<_> = pairs.values().cloned().collect();
            for id in self.objects.keys().filter(|id| other.get(id).is_some() && !taken.contains(*id)) {
                pairs.entry(id.clone()).or_insert_with(|| id.clone());
            }
        }
        pairs
    }

    /// This model under the ids of `earlier`, whose database was dropped and made again in between.
    pub fn paired_by_name(self, earlier: &Self) -> Self {
        let pairs = self.counterparts(earlier);
        let renumber = |id: &Id| pairs.get(id).cloned().unwrap_or_else(|| format!("later {id}"));
        let objects = self.objects.into_values().map(|object| {
            let object = object.renumbered(renumber);
            // Shapes are made of OIDs, so here only the text can tell.
            (object.id.clone(), Object { shape: format!("later {}", object.shape), ..object })
        });
        Self { objects: objects.collect(), ..self }
    }
}

impl Object {
    pub fn renumbered(self, new: impl Fn(&Id) -> Id) -> Self {
        let (id, parent, needs) =
            (new(&self.id), self.parent.as_ref().map(&new), self.needs.iter().map(&new).collect());
        Self { id, parent, needs, ..self }
    }
}
