//! The flux wall's lists, filled on the device. A cell's number is also that of its slopes, its patch and its pool,
//! and each cell has the face above it on each axis.

use fluxwall_kernels::Real;
use fluxwall_kernels::math::{TINY, dot, scaled, sum, zip_with};
use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::wall::flux_wall::{diffusion_length, standoff};
use fluxwall_kernels::wall::redistribution::Pool;
use fluxwall_kernels::wall::sharing::{length_along, privacy};
use fluxwall_kernels::wall::slopes::{gradient_weights, say};

use super::super::FluxWall;
use super::super::band::{RATES, SLOPES};
use super::super::faces::{End, FaceList, LEAST_SPACING};
use super::super::pools::{PoolList, Weighted};
use super::super::rates::{Link, RateList};
use super::super::slopes::SlopeList;
use super::super::surface::SurfaceList;
use super::census::quotient;
use super::cuts::{Cuts, Sizes};
use super::tables::{Listing, Records, Table, Workshop};
use super::volumes::{Requests, Settlements, Stocks};
use crate::Result;
use crate::backend::{Binder, Buffer, Layout};
use crate::solver::columns::{Column, Handover, load_each};
use crate::solver::fields::load_primitive;
use crate::solver::halo::choose;
use crate::solver::walls::lists::WallColumns;

/// What the lists are made from.
pub(super) struct Sources {
    pub cuts: Table<Cuts>,
    pub stocks: Table<Stocks>,
    requests: Table<Requests>,
    settlements: Table<Settlements>,
}

/// The same within a kernel.
struct Known<'a> {
    cells: &'a Listing<'a>,
    cuts: Records<'a, Cuts>,
    stocks: Records<'a, Stocks>,
    requests: Records<'a, Requests>,
    settlements: Records<'a, Settlements>,
}

fn between(from: &[Value], to: &[Value]) -> Vec<Value> {
    zip_with(to, from, |to, from| to - from)
}

impl Known<'_> {
    fn across(&self, cell: Value, side: usize) -> Value {
        self.stocks.columns.across[side].load(self.stocks.of(cell))
    }

    /// Per side of the kernel's cell, the way to the neighbour's centroid, and its weights in the gradient.
    fn neighbourhood(&self) -> [Vec<Vec<Value>>; 2] {
        let (cells, own, spot) = (self.cells, self.cells.own, self.cells.spot(self.cells.own));
        let way = |side: usize| {
            let mut way = between(&self.cuts.centroid(cells, own), &self.cuts.centroid(cells, self.across(own, side)));
            way[side / 2] += spot.along(side / 2, |axis| axis.spacings[side % 2]) * (2.0 * (side % 2) as f64 - 1.0);
            way
        };
        let (ways, sizes): (Vec<Vec<Value>>, _) = (cells.sides().map(way).collect(), Sizes::new(cells.case, &spot));
        let in_widths = |vector: &Vec<Value>| zip_with(vector, &sizes.widths, |part, width| part * width.recip());
        let apertures: Vec<Value> =
            cells.sides().map(|side| self.cuts.face(cells, &sizes, own, side).aperture).collect();
        let (offsets, widest) =
            (Vec::from_iter(ways.iter().map(in_widths)), apertures.iter().fold(TINY.into(), |a: Value, &b| a.max(b)));
        let says: Vec<Value> =
            offsets.iter().zip(&apertures).map(|(offset, &aperture)| say(offset, aperture * widest.recip())).collect();
        [ways, gradient_weights(&offsets, &says).iter().map(in_widths).collect()]
    }

    /// Per conserved variable, what the change of its volume gives the kernel's cell in a step.
    fn swept(&self) -> Vec<Value> {
        let (case, own, stocks) = (self.cells.case, self.cells.own, &self.stocks);
        let primitive = |cell: Value| {
            load_primitive(case, self.cells.primitive.indexed(stocks.get(cell, |stocks| stocks.primitive)))
        };
        let (state, offered) =
            (case.model.conserved(&primitive(own)), |cell: Value| self.requests.get(cell, |requests| requests.offered));
        let swept = stocks.get(own, |stocks| stocks.swept) + self.settlements.get(own, |settled| settled.forced);
        let mut gains = state.map(|value| -swept * value);
        // Volume fractions are carried with the fluid, and change only as it compacts.
        let none = vec![0.0.into(); gains.volume_fractions.len()];
        gains.volume_fractions =
            case.scheme.riemann.fraction_source(&case.model, &case.model.point(&primitive(own)), 0, &none, &[swept]);
        stocks.links(own).into_iter().fold(gains.flat(), |gains, other| {
            let [mine, theirs] = [own, other].map(|cell| stocks.get(cell, |stocks| stocks.weight));
            let received = offered(other) * mine - offered(own) * theirs;
            Value::when(received.above(0.0), &gains, || {
                let differences = between(&state.flat(), &case.model.conserved(&primitive(other)).flat());
                zip_with(&gains, &differences, |gain, difference| gain + received * difference)
            })
        })
    }
}

/// Writes those of some records that have a weight, into the kernel's own stretch of a list.
fn weighted(
    binder: &mut Binder,
    out: &mut Handover,
    own: Value,
    entries: Buffer,
    all: Vec<(Value, Value)>,
) -> Weighted {
    let (list, first): (Field, _) = (binder.indexed(entries, 0), own * all.len() as f64);
    let end = all.into_iter().fold(first, |place, (record, weight)| {
        list.indexed(weight.above(0.0).select(place, -1.0)).store_all([record, weight]);
        place + weight.above(0.0).select(1.0, 0.0)
    });
    Weighted { span: [out.put(first), out.put(end)], entries }
}

impl Sources {
    pub fn new(shop: &mut Workshop) -> Result<Self> {
        let cuts = Cuts::table(shop)?;
        let stocks = Stocks::table(shop, &cuts)?;
        let requests = Requests::table(shop, &cuts, &stocks)?;
        Ok(Self { settlements: Settlements::table(shop, &stocks, &requests)?, cuts, stocks, requests })
    }

    fn table<T>(
        &self,
        shop: &mut Workshop,
        (name, records): (&'static str, usize),
        fill: impl Fn(&mut Binder, &Known, &mut Handover) -> T,
    ) -> Result<Table<T>> {
        shop.table(name, records, |binder, cells, out| {
            let (cuts, stocks) = (self.cuts.bind(binder), self.stocks.bind(binder));
            let known = Known {
                cells,
                cuts,
                stocks,
                requests: self.requests.bind(binder),
                settlements: self.settlements.bind(binder),
            };
            fill(binder, &known, out)
        })
    }

    pub fn wall(&self, shop: &mut Workshop) -> Result<FluxWall> {
        Ok(FluxWall {
            slopes: self.slopes(shop)?,
            faces: self.faces(shop)?,
            surface: self.surface(shop)?,
            rates: self.rates(shop)?,
            pools: self.pools(shop)?,
        })
    }

    fn slopes(&self, shop: &mut Workshop) -> Result<SlopeList> {
        let results = shop.allocate("slopes", SlopeList::results_layout(shop.case, shop.room[1]))?;
        let table = self.table(shop, ("flux_wall_slope_list", shop.room[1]), |_, known, out| {
            let (cells, [_, weights]) = (known.cells, known.neighbourhood());
            let (spot, sizes) = (cells.spot(cells.own), Sizes::new(cells.case, &cells.spot(cells.own)));
            let own = spot.index(|axis| axis.primitive, None);
            let neighbour = |side: usize| {
                let is_read = known
                    .cuts
                    .face(cells, &sizes, cells.own, side)
                    .aperture
                    .above(0.0)
                    .and(spot.depth().at_most(f64::from(SLOPES)));
                (
                    out.put(is_read.select(spot.index(|axis| axis.primitive, Some(side)), own)),
                    out.put_each(&weights[side]),
                )
            };
            (cells.sides().map(neighbour).collect(), out.put(own))
        })?;
        Ok(SlopeList { buffer: table.buffer, neighbours: table.columns.0, cell: table.columns.1, results })
    }

    fn faces(&self, shop: &mut Workshop) -> Result<FaceList> {
        let (dims, count) = (shop.case.grid.dims, shop.case.grid.dims * shop.room[1]);
        let fluxes = shop.allocate("band_fluxes", FaceList::fluxes_layout(shop.case, count))?;
        let table = self.table(shop, ("flux_wall_face_list", count), |_, known, out| {
            let (cells, lower) = (known.cells, quotient(known.cells.own, dims));
            let axis = cells.own - lower * dims as f64;
            let by_axis = |of: &dyn Fn(usize) -> Vec<Value>| choose(axis, (0..dims).map(of));
            let upper = by_axis(&|a| vec![known.across(lower, 2 * a + 1)])[0];
            let nodes = [lower, upper.at_least(0.0).select(upper, lower)];
            let (spots, centroids) =
                (nodes.map(|node| cells.spot(node)), nodes.map(|node| known.cuts.centroid(cells, node)));
            let sizes = spots.each_ref().map(|spot| Sizes::new(cells.case, spot));
            let openings = [0, 1]
                .map(|end| by_axis(&|a| known.cuts.face(cells, &sizes[end], nodes[end], 2 * a + 1 - end).centroid));
            let spacing = by_axis(&|a| {
                let centres = spots[0].along(a, |axis| axis.spacings[1]);
                vec![(centres + centroids[1][a] - centroids[0][a]).max(centres * LEAST_SPACING)]
            });
            let curvature = sizes[0].radius.map_or(0.0.into(), |radius| {
                (radius + openings[0][1])
                    .above(sizes[0].widths[1] * 1e-9)
                    .select((radius + openings[0][1]).max(TINY).recip(), 0.0)
            });
            let ends = [0, 1].map(|end| End {
                node: out.put(nodes[end]),
                transport: spots[end].0[0]
                    .0
                    .transport
                    .map(|_| out.put(spots[end].index(|axis| axis.transport.expect("all have it"), None))),
                to_face: out.put_each(&between(&centroids[end], &openings[end])),
            });
            (ends, [axis, spacing[0], curvature].map(|value| out.put(value)))
        })?;
        let (ends, [axis, spacing, curvature]) = table.columns;
        Ok(FaceList { buffer: table.buffer, axis, ends, spacing, curvature, fluxes })
    }

    fn surface(&self, shop: &mut Workshop) -> Result<SurfaceList> {
        let (scene, room) = (shop.scene, shop.room[0]);
        let offers = shop.allocate("offers", SurfaceList::offers_layout(shop.case, room))?;
        let coverages = shop.allocate("coverages", Layout::list(room, 0))?;
        let table = self.table(shop, ("flux_wall_patch_list", room), |binder, known, out| {
            let (cells, cuts, own, [ways, weights]) =
                (known.cells, &known.cuts, known.cells.own, known.neighbourhood());
            let (spot, normal, motion) =
                (cells.spot(own), cuts.vector(own, |cuts| &cuts.normal), cuts.vector(own, |cuts| &cuts.motion));
            let (sizes, wall, body) =
                (Sizes::new(cells.case, &spot), cuts.vector(own, |cuts| &cuts.wall), cuts.get(own, |cuts| cuts.body));
            let (to_wall, record) =
                (between(&cuts.centroid(cells, own), &wall), binder.indexed(scene.bodies, 0).indexed(body));
            let resolved = cells.sides().map(|side| dot(&weights[side], &normal) * dot(&ways[side], &normal)).sum();
            let standoff = standoff(-dot(&to_wall, &normal), length_along(&sizes.widths, &normal), resolved);
            let hoop =
                sizes.radius.map_or(0.0.into(), |radius| normal[1] / (radius + wall[1]).max(sizes.widths[1] * 1e-9));
            let curvature = scene.columns.curvature.load(record) + hoop;
            let raised =
                |base: &[Value], slope: &[Value]| zip_with(base, &scaled(slope, standoff), |base, rise| base + rise);
            // A patch whose exchange no cell of the block needs must not fail to settle.
            let is_needed = cells
                .if_cut(own)
                .at_least(0.0)
                .and(spot.depth().at_most(f64::from(RATES)))
                .and(spot.sum(|axis| axis.beyond[1]).at_most(0.0));
            let (mut wall, gives) =
                (scene.columns.wall.wall.map(|column| column.load(record)), scene.columns.gives.load(record));
            (wall.reacts, wall.blow_speed) = (is_needed.select(wall.reacts * gives, 0.0), wall.blow_speed * gives);
            wall.normal.clone_from(&normal);
            let out = std::cell::RefCell::new(out);
            let (put, each) =
                (|value: Value| out.borrow_mut().put(value), |values: &[Value]| out.borrow_mut().put_each(values));
            SurfaceList {
                buffer: offers,
                node: put(own),
                position: put(spot.sum(|axis| axis.position)),
                wall: WallColumns { wall: wall.map(put), body: put(body) },
                to_wall: each(&to_wall),
                to_sample: each(&raised(&to_wall, &normal)),
                distance: put(diffusion_length(standoff, cuts.get(own, |cuts| cuts.lift), curvature)),
                facing: each(&normal),
                closure: each(&normal),
                motions: [each(&motion), each(&raised(&motion, &cuts.vector(own, |cuts| &cuts.turning)))],
                offers,
                coverages,
                keys: Vec::new(),
            }
        })?;
        Ok(SurfaceList { buffer: table.buffer, ..table.columns })
    }

    fn rates(&self, shop: &mut Workshop) -> Result<RateList> {
        let (case, room) = (shop.case, shop.room[1]);
        let stiffness = shop.allocate("stiffness", Layout::list(room, 2))?;
        let members = shop.allocate("members", Layout::list(room, 2 * case.model.conserved_count()))?;
        let table = self.table(shop, ("flux_wall_rate_list", room), |_, known, out| {
            let (cells, own, dims) = (known.cells, known.cells.own, case.grid.dims);
            let (sizes, density) = (
                Sizes::new(case, &cells.spot(own)),
                known.settlements.get(own, |settled| settled.volume).max(TINY).recip(),
            );
            let is_inner = |cell: Value| known.stocks.get(cell, |stocks| stocks.is_inner);
            let is_solved = |side: usize| {
                known.across(own, side).at_least(0.0).select(is_inner(own).max(is_inner(known.across(own, side))), 0.0)
            };
            let mut link =
                |index: Value, area: Value| Link { index: out.put(index), area_density: out.put(area * density) };
            let side = |side: usize| {
                let lower = if side % 2 == 1 { own } else { known.across(own, side) };
                link(
                    is_solved(side).above(0.0).select(lower * dims as f64 + (side / 2) as f64, -1.0),
                    known.cuts.face(cells, &sizes, own, side).area,
                )
            };
            let sides = cells.sides().map(side).collect();
            let slots = vec![link(cells.if_cut(own), known.stocks.get(own, |stocks| stocks.wall_area))];
            let imbalance = |a: usize| {
                is_inner(own).above(0.0).select(0.0, (is_solved(2 * a) - is_solved(2 * a + 1)) / sizes.widths[a])
            };
            let curvature = sizes.radius.map(|radius| (radius + known.cuts.centroid(cells, own)[1]).max(TINY).recip());
            let hoop_share = curvature.map(|_| is_inner(own).max((is_solved(2) + is_solved(3)) * 0.5));
            RateList {
                buffer: members,
                sides,
                slots,
                response: out.put(known.settlements.get(own, |settled| settled.response)),
                swept: out.put_each(&scaled(&known.swept(), density * cells.dt.recip())),
                imbalance: (0..dims).map(|a| out.put(imbalance(a))).collect(),
                curvature: curvature.map_or(Column::Constant(0.0), |curvature| out.put(curvature)),
                hoop_share: hoop_share.map_or(Column::Constant(0.0), |share| out.put(share)),
                stiffness,
                members,
            }
        })?;
        Ok(RateList { buffer: table.buffer, ..table.columns })
    }

    fn pools(&self, shop: &mut Workshop) -> Result<PoolList> {
        let ([pools, cells, _], most) = (shop.room, 2 * shop.case.grid.dims + 1);
        let [members, memberships] =
            [pools, cells].map(|count| shop.allocate("pool_entries", Layout::list(count * most + 1, 2)));
        let (members, memberships) = (members?, memberships?);
        let results = shop.allocate("pooled", Layout::list(pools, Pool::<f64>::count(&shop.case.model)))?;
        let own_share = |known: &Known, own: Value| {
            known.requests.get(own, |requests| requests.has_pool)
                * known.settlements.get(own, |settled| settled.retained)
        };
        let pools = self.table(shop, ("flux_wall_pool_list", pools), |binder, known, out| {
            let (own, settled) = (known.cells.own, &known.settlements);
            let (mut cells, asked) =
                (known.stocks.links(own), load_each(&known.requests.columns.asked, known.requests.of(own)));
            let mut shares =
                zip_with(&asked, &cells, |asked, cell| asked * settled.get(cell, |settled| settled.granted));
            cells.push(own);
            shares.push(own_share(known, own));
            let volumes = zip_with(&shares, &cells, |share, cell| share * settled.get(cell, |settled| settled.volume));
            let weights = scaled(&volumes, sum(&volumes).max(TINY).recip());
            let privacy = out.put(privacy(known.stocks.get(own, |stocks| stocks.fullness)));
            (weighted(binder, out, own, members, cells.into_iter().zip(weights).collect()), privacy)
        })?;
        let cells = self.table(shop, ("flux_wall_cell_list", cells), |binder, known, out| {
            let (own, spot, links) =
                (known.cells.own, known.cells.spot(known.cells.own), known.stocks.links(known.cells.own));
            let shares =
                scaled(&known.requests.asked_of(&links), known.settlements.get(own, |settled| settled.granted));
            let is_own = spot.depth().at_most(0.0).and(known.cells.is_fluid(own));
            let conserved = out.put(is_own.select(spot.index(|axis| axis.accumulator, None), -1.0));
            let unpooled = out.put(known.settlements.get(own, |settled| settled.retained) - own_share(known, own));
            let all = links.into_iter().zip(shares).chain([(own, own_share(known, own))]).collect();
            (weighted(binder, out, own, memberships, all), conserved, unpooled)
        })?;
        let ((members, privacy), (memberships, conserved, unpooled)) = (pools.columns, cells.columns);
        Ok(PoolList {
            pools: pools.buffer,
            members,
            privacy,
            results,
            cells: cells.buffer,
            conserved,
            unpooled,
            memberships,
        })
    }
}
