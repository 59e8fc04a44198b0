//! Catalytic walls, wall temperatures and controllers.

use std::f64::consts::PI;
use std::path::Path;

use fluxwall::mechanism::{Needs, add_surface, read_gas};
use fluxwall::output::{Existing, Stored};
use fluxwall::parallel::on_thread_ranks;
use fluxwall::run::{RunOptions, run};
use fluxwall_kernels::flow::Primitive;
use fluxwall_kernels::gas::diffusion::Diffusion;
use fluxwall_kernels::math::dot;
use fluxwall_kernels::wall::balance::Balance;
use fluxwall_kernels::wall::surface::Surface;
use serde_json::json;

use crate::chemistry::{canteras_files, table};
use crate::support::*;
use crate::walls::{burning, circle};

/// Steps the coverages as a run does, on a wall with no distance to diffuse over, until they are steady.
fn assert_steady_state_agrees(name: &str, folder: &Path) {
    let (table, mut surface) = (table(name), Surface::default());
    let file = table["file"].as_str().unwrap();
    let gas = &read_gas(file, folder, Some("gas"), Needs { reactions: false, transport: true }).unwrap();
    add_surface(&mut surface, file, folder, table["phase"].as_str().unwrap(), gas, false).unwrap();
    for state in table["states"].as_array().unwrap() {
        let outer =
            &Primitive { densities: vec![1.0], velocity: vec![], pressure: 101_325.0, fractions: numbers(&state["Y"]) };
        let mut coverages: Vec<f64> = surface.adsorbed.iter().map(|species| species.first_coverage).collect();
        let mut rates = Vec::new();
        for step in 0..1500 {
            let (dt, diffusion) = ((1e-9 * 1.05f64.powi(step)).min(1e-3), Diffusion::MixtureAveraged);
            let balance = Balance {
                gas,
                surface: &surface,
                diffusion,
                outer,
                distance: 0.0,
                mechanism: 1.0,
                coverages: &coverages,
                dt,
            };
            let solved = balance.solve(state["T"].as_f64().unwrap());
            assert!(solved.unsettled <= 0.0, "{name}: step {step}");
            coverages
                .iter_mut()
                .zip(surface.coverage_rates(gas, &solved.progress))
                .for_each(|(own, rate)| *own += dt * rate);
            rates = surface.mass_rates(gas, &solved.progress);
        }
        for (found, quantity) in [(coverages, "coverages"), (rates, "rates")] {
            let expected = numbers(&state[quantity]);
            let errors = found
                .iter()
                .zip(&expected)
                .map(|(found, value)| (found - value) / (value.abs() + 1e-6 * largest(&expected)));
            assert!(largest(&Vec::from_iter(errors)) < 1e-6, "{name} at {} K: {found:?}, not {expected:?}", state["T"]);
        }
    }
}

#[test]
fn every_form_of_surface_rate_reaches_canteras_steady_state() {
    assert_steady_state_agrees("catalyst", ".".as_ref());
}

#[test]
fn platinum_reaches_canteras_steady_state() {
    canteras_files().iter().for_each(|folder| assert_steady_state_agrees("ptcombust", folder));
}

#[test]
fn a_wall_that_sheds_its_hydrogen_at_once_settles_at_any_distance() {
    let Some(folder) = canteras_files() else { return };
    let (file, mut surface) = ("ptcombust.yaml", Surface::default());
    let gas = &read_gas(file, &folder, Some("gas"), Needs { reactions: false, transport: true }).unwrap();
    add_surface(&mut surface, file, &folder, "Pt_surf", gas, false).unwrap();
    let share = |name: &str| {
        [("H2", 0.003), ("CH4", 0.013), ("O2", 0.179), ("AR", 0.805)].into_iter().find(|own| own.0 == name)
    };
    let fractions = gas.species.iter().map(|species| share(&species.name).map_or(0.0, |own| own.1)).collect();
    let outer = &Primitive { densities: vec![1.0], velocity: vec![], pressure: 101_325.0, fractions };
    let coverages = &Vec::from_iter(surface.adsorbed.iter().map(|species| species.first_coverage));
    for (step, dt) in (0..300).flat_map(|step| [1e-9, 2e-8, 1e-6].map(|dt| (step, dt))) {
        let (distance, diffusion) = (2e-6 * 1.02f64.powi(step), Diffusion::MixtureAveraged);
        let balance = Balance { gas, surface: &surface, diffusion, outer, distance, mechanism: 1.0, coverages, dt };
        let solved = balance.solve(1100.0);
        assert!(solved.unsettled <= 0.0, "{distance} m, {dt} s");
        // Only a true solution leaves the coverages between none and all.
        let mut after = coverages.iter().zip(surface.coverage_rates(gas, &solved.progress));
        assert!(after.all(|(own, rate)| (-1e-9..=1.0).contains(&(own + dt * rate))), "{distance} m, {dt} s");
    }
}

#[test]
fn a_platinum_wire_burns_hydrogen_and_conserves_it() {
    let Some(folder) = canteras_files() else { return };
    let platinum = json!({
        "cantera_file": folder.join("ptcombust.yaml"), "surface_cantera_file": folder.join("ptcombust.yaml"),
        "surface_phase": "Pt_surf", "chem_params.reactions": false, "chem_params.reaction_substeps": null,
        "patch_icpp.1.mole_fractions": "H2: 0.05, CH4: 0.03, O2: 0.2, AR: 0.72",
    });
    let mut simulation = burning(16, 1100.0, 600.0).with(platinum).until(1e-5, 0.5).start();
    let (start, end) = (simulation.snapshot().unwrap(), finish(&mut simulation));
    let areas: Vec<f64> = end.surface.iter().map(|record| record.area).collect();
    let gas = end.case.model.gas().unwrap();
    let hydrogen = |snapshot: &fluxwall::solver::Snapshot| {
        let in_gas = [("H2", 2.0), ("H", 1.0), ("OH", 1.0), ("H2O", 2.0), ("CH4", 4.0)].map(|(name, atoms)| {
            let k = gas.species.iter().position(|species| species.name == name).unwrap();
            atoms * budget(snapshot)[k] / gas.species[k].molar_mass
        });
        let layers: Vec<f64> =
            snapshot.coverages.values.iter().map(|coverages| dot(coverages, &areas) * 2.7063e-8).collect();
        in_gas.iter().sum::<f64>() + dot(&layers, &[0.0, 1.0, 2.0, 1.0, 0.0, 0.0, 3.0, 2.0, 1.0, 0.0, 0.0])
    };
    assert_near(hydrogen(&end), hydrogen(&start), 1e-12);
    // Oxygen takes the surface from the hydrogen that covered it, and water forms.
    assert!(mean_size(&end.coverages.values[10]) > 0.5 && budget(&end)[5] > 1e-3 * budget(&start)[0]);
    assert!(end.coverages.values.iter().flatten().all(|x| (-1e-12..=1.0).contains(x)));
}

#[test]
fn each_body_follows_its_own_mechanism() {
    let mut simulation = Setup::read("goldens/flux_catalyst/case.json").start();
    finish(&mut simulation);
    // The catalyst turns CO into CO2, and hot carbon does the opposite.
    let [catalyst, carbon] = [0, 1].map(|body| simulation.loads()[body].mass_rates.clone());
    assert!(catalyst[0] < 0.0 && catalyst[1] > 0.0 && carbon[0] > 0.0 && carbon[1] < 0.0, "{catalyst:?} {carbon:?}");
}

#[test]
fn an_energy_balance_stays_cool_in_cool_gas_and_ignites_in_hot_gas() {
    let load = |gas: f64| {
        let balanced =
            json!({"patch_ib.1.thermal_bc": "energy_balance", "patch_ib.1.Twall": null, "patch_icpp.1.vel.1": 0});
        let mut simulation = burning(20, 0.0, gas).with(balanced).until(2e-5, 0.5).start();
        finish(&mut simulation);
        simulation.loads()[0].clone()
    };
    let (cool, hot) = (load(900.0), load(1700.0));
    assert!(
        (900.0..901.0).contains(&cool.temperature) && hot.temperature > 2000.0,
        "{} {}",
        cool.temperature,
        hot.temperature
    );
    // No heat enters the solid, so the gas gains only the enthalpy of the graphite: 35.5 kJ/mol at 2000 K (JANAF).
    let enthalpy = (35.5e6 + 25.3e3 * (hot.temperature - 2000.0)) / 12.011;
    assert_near(-hot.heat, hot.mass_rates.iter().sum::<f64>() * enthalpy, 0.02);
}

#[test]
fn a_lumped_body_keeps_its_energy_budget() {
    let solid = json!({
        "patch_ib.1.thermal_bc": "lumped", "patch_ib.1.surface_reaction": 0, "patch_ib.1.rho_solid": 3, "patch_ib.1.cp_solid": 800,
        "patch_ib.1.heat_power": 50, "chem_params.transport_dt": false, "chem_params.reactions": false,
    });
    let (lumped, capacity) = (burning(20, 1500.0, 600.0).with(solid), 3.0 * 800.0 * PI * 0.2e-3 * 0.2e-3);
    let mut simulation = lumped.start();
    let (start, end) = (simulation.snapshot().unwrap(), finish(&mut simulation));
    let stored = capacity * (end.memory.body_temperatures[0] - 1500.0);
    assert!(stored < 0.0);
    assert_near(budget(&end)[13] - budget(&start)[13] + stored, 50.0 * 4e-6, 1e-9);

    let first = |emissivity: f64| {
        lumped.clone().with(json!({"patch_ib.1.emissivity": emissivity, "patch_ib.1.T_rad": 500})).steps(1, 1e-8).run()
    };
    let cooling = first(0.0).memory.body_temperatures[0] - first(0.8).memory.body_temperatures[0];
    assert_near(
        cooling * capacity / 1e-8,
        0.8 * 5.670374e-8 * 2.0 * PI * 0.2e-3 * (1500f64.powi(4) - 500f64.powi(4)),
        0.01,
    );
}

#[test]
fn a_thermal_layer_starts_as_its_error_function() {
    let start = burning(40, 2000.0, 500.0).with(json!({"patch_ib.1.thermal_layer": 4e-5})).start().snapshot().unwrap();
    let exact = |radius: f64| 500.0 + 1500.0 * (0.2e-3 / radius).sqrt() * libm::erfc((radius - 0.2e-3) / 4e-5);
    let radii = start.centroids().into_iter().map(|[x, y, _]| (x - 0.5e-3).hypot(y - 0.51e-3));
    // A sliver's state is taken a little further out than its centroid.
    let clear = radii.zip(field(&start, "temperature")).filter(|(radius, _)| *radius > 0.2001e-3);
    assert!(largest(&clear.map(|(radius, found)| found - exact(radius)).collect::<Vec<_>>()) < 1e-7);
    assert!(largest(&errors(&start, "pressure", |_| 101_325.0)) < 1e-6);
}

#[test]
fn the_mass_flux_controller_holds_its_target_and_balances_the_drag() {
    let driven = Setup::new(&[24, 24]).with(circle([0.5, 0.5], 0.2)).viscous(0.03).with(json!({"mean_mflux.1": 0.01}));
    let mut simulation = driven.steps(4000, 16.0).start();
    let end = finish(&mut simulation);
    let volume = end.occupancy.fractions().iter().sum::<f64>() / 576.0;
    assert_near(budget(&end)[1] / volume, 0.01, 1e-5);
    assert_near(end.memory.drive.strengths[0] * volume, simulation.loads()[0].force()[0], 1e-4);
}

#[test]
fn the_thermostat_holds_the_mean_temperature_against_a_cold_wall() {
    let cooled = json!({"patch_ib.1.surface_reaction": 0, "chem_params.reactions": false, "mean_temp": 1010, "chem_params.transport_dt": false});
    let mut simulation = burning(20, 500.0, 1000.0).with(cooled).steps(400, 8e-6).start();
    let end = finish(&mut simulation);
    let masses: Vec<f64> =
        field(&end, "density").iter().zip(end.occupancy.fractions()).map(|(rho, share)| rho * share).collect();
    assert_near(dot(&masses, &field(&end, "temperature")) / masses.iter().sum::<f64>(), 1010.0, 1e-5);
    assert!(end.memory.drive.strengths[3] > 0.0);
}

#[test]
fn coverages_wall_temperatures_and_controllers_survive_restarts_on_other_rank_counts() {
    for id in ["flux_catalyst", "flux_lumped", "stiff"] {
        let (setup, folder) = (Setup::read(format!("goldens/{id}/case.json")), tempfile::tempdir().unwrap());
        let [whole, broken] = ["whole", "broken"].map(|name| folder.path().join(name));
        run(setup.case(), &RunOptions::new(&whole)).unwrap();
        for (ranks, stops) in [(2, true), (3, true), (1, false)] {
            let max_wall_time = stops.then(Default::default);
            let options =
                |ranks| RunOptions { existing: Existing::Continue, max_wall_time, ranks, ..RunOptions::new(&broken) };
            on_thread_ranks(ranks, |ranks| run(setup.case(), &options(ranks))).unwrap();
        }
        fluxwall("compare {} {} --tolerance 0", &[&whole, &broken]).ends(0);
        let coverages = |folder: &Path| {
            let last = Stored::saves(folder).unwrap().pop().unwrap();
            last.coverages(setup.case().adsorbed(), last.region()).unwrap().values
        };
        assert_eq!(coverages(&whole), coverages(&broken));
    }
}
